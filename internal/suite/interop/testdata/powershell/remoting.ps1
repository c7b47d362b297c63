# A STAND-IN for PowerShell remoting. It is test code and never ships.
# Each sender is a folder under $env:FLEET, and commands run in this process. A name without a folder cannot be reached.

function global:New-PSSession([string]$ComputerName) {
    $path = Join-Path $env:FLEET $ComputerName
    if (-not (Test-Path $path)) { throw "Connecting to remote server $ComputerName failed" }
    @{ Profile = $path }
}

function global:Remove-PSSession { }

# The real Join-Path fails on a drive that this machine lacks, as a sender's may be.
function global:Join-Path([string]$Path, [string]$ChildPath) {
    if ($Path.StartsWith("$env:FLEET/") -and $Path.Contains('/mqrescue/')) { throw "Cannot find the drive of $Path" }
    Microsoft.PowerShell.Management\Join-Path $Path $ChildPath
}

# The block is compiled anew in a runspace of its own, so that it sees none of the caller's variables.
function global:Invoke-Command($Session, [scriptblock]$ScriptBlock, [object[]]$ArgumentList) {
    $env:LOCALAPPDATA = $Session.Profile
    $remote = [powershell]::Create().AddScript("$ScriptBlock")
    foreach ($argument in $ArgumentList) { [void]$remote.AddArgument($argument) }
    $results = $remote.Invoke()
    if ($remote.Streams.Error.Count -gt 0) { throw $remote.Streams.Error[0] }
    $remote.Dispose()
    $results | ForEach-Object { [Management.Automation.PSSerializer]::Deserialize([Management.Automation.PSSerializer]::Serialize($_)) }
}

# A sender that has a file named "lossy" cuts what is fetched from it.
function global:Copy-Item($FromSession, $ToSession, [string]$LiteralPath, [string]$Destination, [switch]$Force) {
    $session, $remotePath = if ($FromSession) { $FromSession, $LiteralPath } else { $ToSession, $Destination }
    if (-not $remotePath.StartsWith($session.Profile)) { throw "$remotePath is not on the sender" }
    [IO.File]::Copy($LiteralPath, $Destination, $true)
    if ($FromSession -and (Test-Path (Join-Path $session.Profile 'lossy'))) { [IO.File]::WriteAllText($Destination, 'cut') }
}
