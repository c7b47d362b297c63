<#
.SYNOPSIS
Peeks an MSMQ queue and writes its messages as mqrescue's JSON Lines.

.DESCRIPTION
For machines where mqrescue.exe cannot run. It is written for Windows PowerShell 2.0 to 5.1, and removes nothing.
Exit code 0 means done, 2 failed, and 3 that the queue kept changing, so messages may be missing.
It has been run against a stand-in only, not against a real MSMQ service.

.PARAMETER Queue
A queue of this machine, such as '.\private$\orders' or '.\SYSTEM$;DEADXACT'.

.PARAMETER Outgoing
An outgoing queue, by its name under Outgoing Queues in Computer Management. This needs an administrator.

.PARAMETER Path
The file to write. It must not exist.

.EXAMPLE
.\Export-MsmqQueue.ps1 -Outgoing 'DIRECT=TCP:192.0.2.1\private$\orders' -Path stuck.jsonl
#>
param([string]$Queue, [string]$Outgoing, [string]$Path)

$ErrorActionPreference = 'Stop'
# PowerShell turns a property that throws into $null, so messages are read through get_ methods, which do fail.

function Format-Text([string]$text) {
    '"' + [regex]::Replace($text, '[^ !#-\[\]-~]', { '\u{0:x4}' -f [int]$args[0].Value[0] }) + '"'
}

function Format-Bytes([byte[]]$bytes) { '"' + [Convert]::ToBase64String($bytes) + '"' }
function Format-Flag([bool]$flag) { "$flag".ToLower() }
function Format-Time([DateTime]$utc) { '"' + $utc.ToString('s') + 'Z"' }

# .NET gives MSMQ's unsigned numbers as signed ones.
function Format-Unsigned([int]$number) { [BitConverter]::ToUInt32([BitConverter]::GetBytes($number), 0) }

function Format-Queue($other) {
    # With a queue on its left, -eq would read through that queue.
    if ($null -eq $other) { '""' } else { Format-Text $other.get_FormatName() }
}

# Format-Hex20 turns GUID\number into the 40 hex digits of its bytes.
function Format-Hex20([string]$id) {
    $guid, $number = $id.Split('\')
    [BitConverter]::ToString([byte[]](([Guid]$guid).ToByteArray() + [BitConverter]::GetBytes([int]$number))).Replace('-', '').ToLower()
}

function Format-Message($m) {
    $zero = '0' * 40
    $stream = $m.get_BodyStream()
    $body = (New-Object IO.BinaryReader $stream).ReadBytes([int]$stream.Length)
    $guid, $number = $m.get_Id().Split('\')
    $sent = $m.get_SentTime().ToUniversalTime()
    $class = [int]$m.get_Acknowledgment()
    $first, $last = $m.get_IsFirstInTransaction(), $m.get_IsLastInTransaction()
    $transactional = $first -or $last -or (Format-Hex20 $m.get_TransactionId()) -ne $zero

    $keys = @(
        ('"id":' + (Format-Text "$guid\$(Format-Unsigned $number)")), ('"label":' + (Format-Text $m.get_Label())),
        ('"destination":' + (Format-Queue $m.get_DestinationQueue())), ('"response_queue":' + (Format-Queue $m.get_ResponseQueue())),
        ('"admin_queue":' + (Format-Queue $m.get_AdministrationQueue())), ('"sent":' + (Format-Time $sent)),
        ('"priority":' + [int]$m.get_Priority()), ('"recoverable":' + (Format-Flag $m.get_Recoverable())),
        ('"transactional":' + (Format-Flag $transactional)), ('"class":' + $class),
        ('"app_specific":' + (Format-Unsigned $m.get_AppSpecific())), ('"body_type":' + (Format-Unsigned $m.get_BodyType())),
        ('"extension":' + (Format-Bytes $m.get_Extension())), ('"body":' + (Format-Bytes $body)))
    $correlation = Format-Hex20 $m.get_CorrelationId()
    if ($correlation -ne $zero) { $keys += '"correlation_id":"' + $correlation + '"' }

    $key = $m.get_DestinationSymmetricKey()
    $msmq = @(
        ('"acknowledge":' + [int]$m.get_AcknowledgeType()), ('"journal":' + (Format-Flag $m.get_UseJournalQueue())),
        ('"dead_letter":' + (Format-Flag $m.get_UseDeadLetterQueue())), ('"signature":' + (Format-Bytes $m.get_DigitalSignature())),
        ('"sender_certificate":' + (Format-Bytes $m.get_SenderCertificate())), ('"encryption_key":' + (Format-Bytes $key)),
        ('"privacy_level":' + [int]$m.get_UseEncryption()), ('"encrypted":' + (Format-Flag ($m.get_UseEncryption() -and $key.Length -gt 0))))
    $sid = $m.get_SenderId()
    if ($sid.Length -gt 0) { $msmq += '"sender_id_type":1,"sender_id":' + (Format-Bytes $sid) }
    if ($transactional) {
        $transaction = Format-Unsigned $m.get_TransactionId().Split('\')[1]
        $msmq += '"transaction":{"id":' + $transaction + ',"first":' + (Format-Flag $first) + ',"last":' + (Format-Flag $last) + '}'
    }

    # MSMQ gives a timer as the seconds left. The time to reach the queue runs only until the message has arrived.
    $unlimited = 4294967294
    $age = [Math]::Max([long]0, [long][Math]::Floor(([DateTime]::UtcNow - $sent).TotalSeconds))
    $timers = @{ time_to_be_received = [long]$m.get_TimeToBeReceived().TotalSeconds }
    if ($Outgoing -or $class -ge 0x8000) { $timers.time_to_reach_queue = [long]$m.get_TimeToReachQueue().TotalSeconds }
    $life = $unlimited
    foreach ($name in $timers.Keys) {
        $seconds = $timers[$name] + $age
        if ($seconds -ge $unlimited) { continue }
        $msmq += '"' + $name + '":' + $seconds
        if ($seconds -lt $life) { $life = $seconds }
    }
    if ($life -lt $unlimited) { $keys += '"expires":' + (Format-Time $sent.AddSeconds($life)) }

    $origin = @(
        ('"machine":' + (Format-Text ([Environment]::MachineName))), ('"queue":' + (Format-Text $formatName)),
        ('"outgoing":' + (Format-Flag ([bool]$Outgoing))), ('"lookup_id":"' + $m.get_LookupId() + '"'))
    '{' + ($keys -join ',') + ',"msmq":{' + ($msmq -join ',') + '},"origin":{' + ($origin -join ',') + '}}'
}

function New-Filter([string[]]$properties) {
    $filter = New-Object System.Messaging.MessagePropertyFilter
    $filter.ClearAll()
    foreach ($property in $properties) { $filter.$property = $true }
    $filter
}

# Read-LookupIds adds the queue's lookup ids to a list, and returns $false if another reader made it lose its place.
function Read-LookupIds($source, $ids) {
    $source.MessageReadPropertyFilter = New-Filter LookupId
    $cursor = $source.CreateCursor()
    try {
        for ($action = 'Current'; ; $action = 'Next') {
            [void]$ids.Add($source.Peek([TimeSpan]::Zero, $cursor, [System.Messaging.PeekAction]$action).get_LookupId())
        }
    } catch {
        $code = "$($_.Exception.GetBaseException().MessageQueueErrorCode)"
        if ($code -ne 'IOTimeout' -and $code -ne 'MessageAlreadyReceived') { throw $_ }
        $code -eq 'IOTimeout'
    } finally {
        $cursor.Close()
    }
}

# Export-Messages repeats its pass until one finds nothing new, as a message of higher priority is put ahead of the others.
function Export-Messages($source, $writer) {
    $everything = New-Filter ('Acknowledgment AcknowledgeType AdministrationQueue AppSpecific Body CorrelationId DestinationQueue ' +
        'DestinationSymmetricKey DigitalSignature Extension Id IsFirstInTransaction IsLastInTransaction Label LookupId Priority Recoverable ' +
        'ResponseQueue SenderCertificate SenderId SentTime TimeToBeReceived TimeToReachQueue TransactionId UseDeadLetterQueue ' +
        'UseEncryption UseJournalQueue').Split(' ')
    $seen, $tally = @{}, @{ Written = 0; Left = 0; Settled = $false }
    for ($pass = 0; $pass -lt 20 -and -not $tally.Settled; $pass++) {
        $ids = New-Object Collections.ArrayList
        $tally.Settled = Read-LookupIds $source $ids
        $source.MessageReadPropertyFilter = $everything
        foreach ($id in $ids) {
            if ($seen.ContainsKey($id)) { continue }
            $seen[$id], $tally.Settled = $true, $false
            try {
                $message = $source.PeekByLookupId($id)
            } catch {
                # This is how System.Messaging says that the queue no longer holds the message.
                if ($_.Exception.GetBaseException() -isnot [InvalidOperationException]) { throw $_ }
                $tally.Left++
                continue
            }
            $writer.WriteLine((Format-Message $message))
            $tally.Written++
        }
    }
    $tally
}

# Protect-File lets only this account and the file's owner read it, as mqrescue does with an archive.
function Protect-File([string]$file) {
    try {
        $security = New-Object Security.AccessControl.FileSecurity
        $user = [Security.Principal.WindowsIdentity]::GetCurrent().User.Value
        $security.SetSecurityDescriptorSddlForm("D:P(A;;FA;;;$user)(A;;FA;;;S-1-3-4)", 'Access')
        [IO.File]::SetAccessControl($file, $security)
    } catch {
        Write-Warning "Others may be able to read the export, as its permissions cannot be set: $($_.Exception.GetBaseException().Message)"
    }
}

$partial = $null
try {
    if (-not $Path -or [bool]$Queue -eq [bool]$Outgoing -or $args.Count -gt 0) { throw "Give -Path FILE, and either -Queue '.\private`$\NAME' or -Outgoing 'DIRECT=...'." }
    if ($Outgoing) {
        $formatName, $access = ($Outgoing.Trim() -replace '^FormatName:'), 'PeekAndAdmin'
        if ($formatName -notmatch '^(DIRECT|PRIVATE|PUBLIC)=') { throw "-Outgoing takes a format name, such as 'DIRECT=TCP:192.0.2.1\private`$\orders'." }
    } else {
        $machine, $rest = ($Queue.Trim() -replace '^(FormatName:)?DIRECT=OS:') -split '\\', 2
        if (-not $rest -or @('.', 'localhost', [Environment]::MachineName) -notcontains $machine) {
            throw "-Queue takes a queue of this machine, such as '.\private`$\orders'. For messages that wait here for another machine, use -Outgoing."
        }
        $formatName, $access = "DIRECT=OS:.\$rest", 'Peek'
    }
    $Path = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    foreach ($file in $Path, "$Path.partial") {
        if (Test-Path -LiteralPath $file) { throw "$file exists, and is never replaced. Give another -Path." }
    }
    if (-not ('System.Messaging.MessageQueue' -as [type])) {
        if ($PSVersionTable.PSVersion.Major -gt 5) { throw 'This PowerShell has no System.Messaging. Run the script with powershell.exe.' }
        Add-Type -AssemblyName System.Messaging
    }

    $source = New-Object System.Messaging.MessageQueue "FormatName:$formatName", ([System.Messaging.QueueAccessMode]$access)
    $writer = New-Object IO.StreamWriter "$Path.partial", $false, ([Text.Encoding]::ASCII)
    $partial = "$Path.partial"
    try {
        Protect-File $partial
        $tally = Export-Messages $source $writer
    } finally {
        $writer.Close()
        $source.Close()
    }
    if ($Outgoing -and $tally.Written -eq 0) {
        throw "No message waits for $formatName. Spell the name exactly as Computer Management shows it under Outgoing Queues."
    }
    [IO.File]::Move($partial, $Path)
} catch {
    $Host.UI.WriteErrorLine("Export-MsmqQueue: $($_.Exception.GetBaseException().Message)")
    if ($partial -and (Get-Item -LiteralPath $partial).Length -eq 0) {
        Remove-Item -LiteralPath $partial
    } elseif ($partial) {
        $Host.UI.WriteErrorLine("The messages read so far are in $partial.")
    }
    exit 2
}

"Messages written to ${Path}: $($tally.Written). Compare that with the queue's count in Computer Management."
if ($tally.Left -gt 0) { "Messages that left the queue before they could be read: $($tally.Left)." }
if (-not $tally.Settled) {
    $Host.UI.WriteErrorLine('The queue kept changing, so messages may be missing. Stop its senders and readers, then export it again.')
    exit 3
}
exit 0
