#Requires -Version 5.1
#Requires -RunAsAdministrator
<#
.SYNOPSIS
Rescues a real WCF client's messages on this machine, and checks that a real WCF service processes each once.

.DESCRIPTION
Run it with Windows PowerShell on a test machine: it turns the Windows feature MSMQ-Server on, and leaves it on.
The client sends to a host under .invalid, so its messages stick in an outgoing queue. 'mqrescue move' then takes them to a
queue of another name on this machine. Exit code 0 means passed. This script has not been run on Windows yet.

.PARAMETER DefaultSecurity
Use NetMsmqBinding's default transport security. That needs a domain account and MSMQ's integration with Active Directory.

.EXAMPLE
.\Test-Acceptance.ps1 -Exe ..\..\mqrescue.exe
#>
param(
    [Parameter(Mandatory)][string]$Exe,
    [ValidateRange(1, 100000)][int]$Count = 200,
    [switch]$DefaultSecurity,
    [string]$Folder = (Join-Path $env:TEMP "mqrescue-acceptance-$PID")
)

$ErrorActionPreference = 'Stop'

function Invoke-Program([string]$Program, [string[]]$Arguments) {
    # Windows PowerShell may take a line on standard error for a failure. Only the exit code counts.
    $ErrorActionPreference = 'Continue'
    $output = & $Program @Arguments
    if ($LASTEXITCODE -ne 0) { throw "$Program $Arguments ended with exit code $LASTEXITCODE`n$($output -join "`n")" }
    $output -join "`n"
}

function Invoke-Mqrescue([string[]]$Arguments) { Invoke-Program $Exe ($Arguments + @('--format', 'json')) | ConvertFrom-Json }

function Assert-Equal([string]$What, $Got, $Want) {
    if ("$Got" -ne "$Want") { throw "${What}: $Got, not $Want" }
    Write-Host "ok: $What"
}

function Get-Processed { @(if (Test-Path -LiteralPath $log) { [IO.File]::ReadAllLines($log) }) }

function Get-Waiting([string]$Name) {
    [int]((Invoke-Mqrescue 'queues').queues | Where-Object { $_.name -like "*$Name" } | Measure-Object messages -Sum).Sum
}

if ($PSVersionTable.PSEdition -ne 'Desktop') { throw 'Run this with powershell.exe, which has System.Messaging.' }
$Exe = (Resolve-Path -LiteralPath $Exe).ProviderPath
$Folder = (New-Item -ItemType Directory -Force -Path $Folder).FullName

if (-not (Get-Service MSMQ -ErrorAction SilentlyContinue)) {
    Enable-WindowsOptionalFeature -Online -FeatureName MSMQ-Server -All -NoRestart | Out-Null
}
Start-Service MSMQ
Add-Type -AssemblyName System.Messaging

$orders = Join-Path $Folder 'Orders.exe'
$compiler = Join-Path ([Runtime.InteropServices.RuntimeEnvironment]::GetRuntimeDirectory()) 'csc.exe'
Invoke-Program $compiler '/nologo', '/reference:System.ServiceModel.dll', "/out:$orders", (Join-Path $PSScriptRoot 'Orders.cs') | Out-Null

$id = 'mqrescue-acceptance-' + [Guid]::NewGuid().ToString('N').Substring(0, 8)
$old, $new, $log = "$id-old", "$id-new", (Join-Path $Folder "$id.log")
$from, $to = "DIRECT=OS:$id.invalid\private`$\$old", "DIRECT=OS:$env:COMPUTERNAME\private`$\$new"
$security = if ($DefaultSecurity) { 'default' } else { 'none' }
$move = 'move', '--from', $from, '--to', $to, '--dir', (Join-Path $Folder $id), '--execute'

$service = $null
[void][System.Messaging.MessageQueue]::Create(".\private`$\$new", $true)
try {
    $service = Start-Process $orders "serve net.msmq://localhost/private/$new $security `"$log`"" -NoNewWindow -PassThru
    Invoke-Program $orders 'send', "net.msmq://$id.invalid/private/$old", $security, $Count | Out-Null
    Assert-Equal 'messages stuck in the outgoing queue' (Get-Waiting $old) $Count

    $ready = Invoke-Mqrescue 'doctor', $to
    Assert-Equal 'the status that doctor gives this machine' $ready.hosts[0].status 'answers'
    Assert-Equal 'doctor finds the new queue' $ready.queues[0].exists 'yes'

    $report = Invoke-Mqrescue $move
    foreach ($key in 'rewritten', 'confirmed', 'removed') { Assert-Equal "messages $key" $report.$key $Count }
    Assert-Equal 'messages left in the outgoing queue' (Get-Waiting $old) 0

    $deadline = (Get-Date).AddMinutes(5)
    while ((Get-Waiting $new) -gt 0 -and -not $service.HasExited -and (Get-Date) -lt $deadline) { Start-Sleep 1 }
    # The pause lets the service finish its last order, and a double show.
    Start-Sleep 5
    Assert-Equal 'the service has stopped' $service.HasExited $false
    Assert-Equal 'each order was processed once, unchanged' (Get-Processed | Sort-Object { $_ -as [int] }) (1..$Count)
    Write-Host 'PASSED'
} finally {
    if ($service -and -not $service.HasExited) { Stop-Process -Id $service.Id }
    [System.Messaging.MessageQueue]::Delete(".\private`$\$new")
    # After a failure, this test's own messages may still wait in their outgoing queue.
    if ((Get-Waiting $old) -gt 0) {
        (New-Object System.Messaging.MessageQueue "FormatName:$from", ([System.Messaging.QueueAccessMode]::ReceiveAndAdmin)).Purge()
    }
}
