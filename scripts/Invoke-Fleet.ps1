#Requires -Version 5.1
<#
.SYNOPSIS
Collects the outgoing queues of many senders, and later removes the originals there.

.DESCRIPTION
It copies mqrescue.exe to each sender through PowerShell remoting, into %LOCALAPPDATA%\mqrescue\CHANGE, and runs it there.
It returns one row for each sender. Exit code 0 means that every sender is done, 3 that some are not, and 2 that it could not start.
It can be run again. An export that a sender already has is fetched, never replaced: use another -Change to export afresh.
It has been run against stand-ins only, not through real remoting.

.PARAMETER Collect
Export every outgoing queue of each sender. The export stays on the sender, and a copy comes to FOLDER\SENDER.mqa.

.PARAMETER Remove
Check which originals have a confirmed copy, and with -Execute remove them. Receipts come to FOLDER\SENDER.mqa.receipt,
where 'mqrescue ticket CHANGE.mqa' finds them.

.PARAMETER Journal
With -Remove: the replays' journals. By default they are those of the saved change and of those made from it, CHANGE.mqa.journal and CHANGE-*.mqa.journal.

.PARAMETER Pause
With -Collect: old hosts whose outgoing queues are paused first, and stay paused.

.PARAMETER Resume
With -Remove -Execute: old hosts whose outgoing queues are resumed on each sender that is done.

.PARAMETER Change
A name for this piece of work, such as the ticket's number.

.EXAMPLE
.\Invoke-Fleet.ps1 -Collect -ComputerName (Get-Content senders.txt) -Change CHG0012345 -Folder exports

.EXAMPLE
.\Invoke-Fleet.ps1 -Remove -ComputerName (Get-Content senders.txt) -Change CHG0012345 -Folder exports -Execute
#>
[CmdletBinding()]
param(
    [Parameter(Mandatory, ParameterSetName = 'Collect')][switch]$Collect,
    [Parameter(ParameterSetName = 'Collect')][string[]]$Pause,
    [Parameter(Mandatory, ParameterSetName = 'Remove')][switch]$Remove,
    [Parameter(ParameterSetName = 'Remove')][string[]]$Journal,
    [Parameter(ParameterSetName = 'Remove')][switch]$Execute,
    [Parameter(ParameterSetName = 'Remove')][string[]]$Resume,
    [Parameter(Mandatory)][AllowEmptyString()][string[]]$ComputerName,
    [Parameter(Mandatory)][ValidatePattern('^\w[\w.-]*$')][string]$Change,
    [string]$Folder = 'exports',
    [string]$Exe,
    [PSCredential]$Credential
)

$ErrorActionPreference = 'Stop'

# Invoke-Mqrescue runs the program on a sender, and returns its exit code and output. Exit codes other than 0 and 3 are errors.
function Invoke-Mqrescue($Session, [string]$Directory, [string[]]$Arguments) {
    $run = Invoke-Command -Session $Session -ArgumentList $Directory, $Arguments -ScriptBlock {
        param($Directory, $Arguments)
        # Windows PowerShell takes each line on standard error for an error record.
        $ErrorActionPreference = 'Continue'
        Set-Location -LiteralPath $Directory
        $global:LASTEXITCODE = $null
        $lines = @(& (Join-Path $Directory 'mqrescue.exe') @Arguments 2>&1)
        $diagnostics, $results = $lines.Where({ $_ -is [Management.Automation.ErrorRecord] }, 'Split')
        @{ Code = $global:LASTEXITCODE; Output = $results -join "`n"; Diagnostics = $diagnostics -join ' ' }
    }
    if ($run.Code -ne 0 -and $run.Code -ne 3) { throw "mqrescue $($Arguments[0]) ended with exit code $($run.Code). $($run.Diagnostics)" }
    $run
}

# Set-OutgoingQueues pauses or resumes a sender's queues for some hosts. A sender need not have a queue for each.
function Set-OutgoingQueues($Session, [string]$Directory, [string]$Verb, [string[]]$Hosts) {
    $listed = ((Invoke-Mqrescue $Session $Directory 'queues', '--format', 'json').Output | ConvertFrom-Json).queues
    $present = @($Hosts | Where-Object {
            $pattern = '[:/\[]' + [regex]::Escape($_.Trim('[', ']')) + '(\]|[\\/]|:\d+/)'
            @($listed | Where-Object { $_.kind -eq 'outgoing' -and $_.name -match $pattern }).Count -gt 0
        })
    if ($present.Count -eq 0) { return }
    $run = Invoke-Mqrescue $Session $Directory (@('queues', $Verb) + $present)
    if ($run.Code -ne 0) { throw "Some queues did not ${Verb}: $($run.Output)" }
}

# Receive-File gives the copy its name only once it is known to be whole. It replaces a different file only if told to.
function Receive-File($Session, [string]$From, [string]$To, [switch]$Replace) {
    $hash = Invoke-Command -Session $Session -ArgumentList $From -ScriptBlock { param($File) (Get-FileHash -LiteralPath $File).Hash }
    if (Test-Path -LiteralPath $To) {
        if ((Get-FileHash -LiteralPath $To).Hash -eq $hash) { return }
        if (-not $Replace) { throw "$To is another export, and is never replaced. Give another -Folder." }
    }
    try {
        Copy-Item -FromSession $Session -LiteralPath $From -Destination "$To.partial" -Force
        if ((Get-FileHash -LiteralPath "$To.partial").Hash -ne $hash) { throw "The copy of $From differs from the original. Run this again." }
        Move-Item -LiteralPath "$To.partial" -Destination $To -Force
    } finally {
        if (Test-Path -LiteralPath "$To.partial") { Remove-Item -LiteralPath "$To.partial" }
    }
}

# Join-Path would fail on a drive that the sender has and this machine has not.
function Join-RemotePath([string]$Directory, [string]$Name) { [IO.Path]::Combine($Directory, $Name) }

function Test-RemoteFile($Session, [string]$File) {
    Invoke-Command -Session $Session -ArgumentList $File -ScriptBlock { param($File) Test-Path -LiteralPath $File }
}

function Invoke-Collect($Session, [string]$Directory, [string]$Archive) {
    $export, $mark = (Join-RemotePath $Directory 'stuck.mqa'), (Join-RemotePath $Directory 'stuck.whole')
    if ($Pause) { Set-OutgoingQueues $Session $Directory 'pause' $Pause }
    $detail = 'This export is from an earlier run.'
    if (-not (Test-RemoteFile $Session $export)) {
        $run = Invoke-Mqrescue $Session $Directory 'dump', '--all-outgoing', '--pause', '-o', 'stuck.mqa', '--format', 'json'
        $report = $run.Output | ConvertFrom-Json
        $detail = (@("Messages: $($report.messages).") + @($report.findings | ForEach-Object { $_.text }) + $run.Diagnostics) -join ' '
        # The mark tells a later run how this one ended.
        Invoke-Command -Session $Session -ArgumentList $mark, $run.Code -ScriptBlock {
            param($File, $Code)
            if ($Code -eq 0) { Set-Content -LiteralPath $File -Value '' } elseif (Test-Path -LiteralPath $File) { Remove-Item -LiteralPath $File }
        }
    }
    Receive-File $Session $export $Archive
    (Test-RemoteFile $Session $mark), $detail
}

function Invoke-Remove($Session, [string]$Directory, [string]$Archive) {
    if (-not (Test-RemoteFile $Session (Join-RemotePath $Directory 'stuck.mqa'))) {
        throw "It has no export for $Change. Use the -Change and the account of the -Collect run."
    }
    $arguments = 'remove', 'stuck.mqa'
    for ($i = 0; $i -lt $Journal.Count; $i++) {
        $copy = if ($i -eq 0) { 'replay.journal' } else { "replay-$($i + 1).journal" }
        Copy-Item -ToSession $Session -LiteralPath $Journal[$i] -Destination (Join-RemotePath $Directory $copy) -Force
        $arguments += '--journal', $copy
    }
    $arguments += '--format', 'json'
    if ($Execute) { $arguments += '--execute' }
    $run = Invoke-Mqrescue $Session $Directory $arguments
    $report = $run.Output | ConvertFrom-Json
    $receipt = Join-RemotePath $Directory 'stuck.mqa.receipt'
    if ($Execute -and (Test-RemoteFile $Session $receipt)) { Receive-File $Session $receipt "$Archive.receipt" -Replace }
    if ($Execute -and $Resume -and $run.Code -eq 0) { Set-OutgoingQueues $Session $Directory 'resume' $Resume }
    $removed = if ($Execute) { "Removed: $($report.removed)." } else { "Would remove, with -Execute: $($report.would_remove)." }
    ($run.Code -eq 0), "$removed Already gone: $($report.already_gone). Kept: $($report.kept). $($run.Diagnostics)"
}

function Invoke-Sender([string]$Name) {
    $login = if ($Credential) { @{ Credential = $Credential } } else { @{} }
    $session = New-PSSession -ComputerName $Name @login
    try {
        # Only this account can read or change what is in its own profile.
        $directory = Invoke-Command -Session $session -ArgumentList $Change -ScriptBlock {
            param($Change)
            (New-Item -ItemType Directory -Force -Path (Join-Path (Join-Path $env:LOCALAPPDATA 'mqrescue') $Change)).FullName
        }
        Copy-Item -ToSession $session -LiteralPath $Exe -Destination (Join-RemotePath $directory 'mqrescue.exe') -Force
        $archive = Join-Path $Folder (($Name -replace '[^\w.-]', '_') + '.mqa')
        if ($Collect) { Invoke-Collect $session $directory $archive } else { Invoke-Remove $session $directory $archive }
    } finally {
        Remove-PSSession $session
    }
}

# New-PrivateFolder lets only this account and the owner read what is copied there. A copy takes its folder's permissions.
function New-PrivateFolder([string]$Path) {
    $made = New-Item -ItemType Directory -Path $Path
    try {
        $security = New-Object Security.AccessControl.DirectorySecurity
        $user = [Security.Principal.WindowsIdentity]::GetCurrent().User.Value
        $security.SetSecurityDescriptorSddlForm("D:P(A;OICI;FA;;;$user)(A;OICI;FA;;;S-1-3-4)", 'Access')
        $made.SetAccessControl($security)
    } catch {
        Write-Warning "Others may be able to read $Path, as its permissions cannot be set: $($_.Exception.GetBaseException().Message)"
    }
}

try {
    $senders = @($ComputerName | ForEach-Object { ($_ -replace '#.*').Trim().ToLowerInvariant() } | Where-Object { $_ } | Select-Object -Unique)
    if ($senders.Count -eq 0) { throw '-ComputerName names no sender.' }
    if (-not $Exe) { $Exe = Join-Path (Split-Path $PSScriptRoot) 'mqrescue.exe' }
    if (-not (Test-Path -LiteralPath $Exe -PathType Leaf)) { throw "There is no $Exe. Name the program with -Exe." }
    if (-not $Journal) { $Journal = @("$Change.mqa.journal") + @(Get-ChildItem -Name -Filter "$Change-*.mqa.journal") }
    foreach ($file in $Journal) {
        if ($Remove -and -not (Test-Path -LiteralPath $file -PathType Leaf)) { throw "There is no journal $file. Name the replay's journal with -Journal." }
    }
    if (-not (Test-Path -LiteralPath $Folder)) { New-PrivateFolder $Folder }
    $Folder = (Get-Item -LiteralPath $Folder).FullName
} catch {
    $Host.UI.WriteErrorLine("Invoke-Fleet: $($_.Exception.Message)")
    exit 2
}

$unfinished = @()
foreach ($name in $senders) {
    try {
        $done, $detail = Invoke-Sender $name
        $result = if ($done) { 'done' } else { 'INCOMPLETE' }
    } catch {
        $result, $detail = 'FAILED', $_.Exception.Message
    }
    if ($result -ne 'done') {
        $unfinished += $name
        Write-Warning "${name}: $detail"
    }
    [pscustomobject]@{ Sender = $name; Result = $result; Detail = "$detail".Trim() }
}
if ($unfinished) {
    Write-Warning "Not done, and so missing from later totals in whole or in part: $($unfinished -join ', ')"
    exit 3
}
exit 0
