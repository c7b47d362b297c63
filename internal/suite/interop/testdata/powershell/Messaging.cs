// A STAND-IN for the parts of System.Messaging that Export-MsmqQueue.ps1 uses. It is test code and never ships.
// Names, types and exceptions follow .NET Framework's reference source. It has no way to remove a message.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;

namespace System.Messaging
{
    public enum QueueAccessMode { Receive = 1, Send = 2, Peek = 32, ReceiveAndAdmin = 129, PeekAndAdmin = 160 }
    public enum PeekAction { Current = int.MinValue, Next = int.MinValue + 1 }
    public enum MessagePriority { Lowest = 0, Normal = 3, Highest = 7 }
    public enum Acknowledgment { None = 0, ReachQueueTimeout = 0x8002 }
    [Flags] public enum AcknowledgeTypes { None = 0, FullReachQueue = 5 }
    public enum MessageQueueErrorCode { QueueNotFound = -1072824317, IOTimeout = -1072824293, MessageAlreadyReceived = -1072824291, StaleHandle = -1072824234 }

    public class MessageQueueException : System.Runtime.InteropServices.ExternalException
    {
        public MessageQueueException(MessageQueueErrorCode code) : base("stand-in: " + code) { MessageQueueErrorCode = code; }
        public MessageQueueErrorCode MessageQueueErrorCode { get; }
    }

    public class MessagePropertyFilter
    {
        public bool Acknowledgment, AcknowledgeType, AdministrationQueue, AppSpecific, Body, CorrelationId, DestinationQueue,
            DestinationSymmetricKey, DigitalSignature, Extension, Id, IsFirstInTransaction, IsLastInTransaction, Label, LookupId, Priority,
            Recoverable, ResponseQueue, SenderCertificate, SenderId, SentTime, TimeToBeReceived, TimeToReachQueue, TransactionId,
            UseDeadLetterQueue, UseEncryption, UseJournalQueue;

        public void ClearAll() { }
    }

    public class Cursor
    {
        internal long At;
        public void Close() { }
    }

    public class Message
    {
        const string NoId = "00000000-0000-0000-0000-000000000000\\0";
        static readonly TimeSpan Infinite = TimeSpan.FromSeconds(uint.MaxValue);

        // Values holds the properties that differ from the defaults. One that is an exception is thrown.
        public Dictionary<string, object> Values = new Dictionary<string, object>();
        internal MessagePropertyFilter Filter;
        internal long Lookup;

        T Get<T>(T otherwise, [CallerMemberName] string name = null)
        {
            string asked = name.StartsWith("Body") ? "Body" : name;
            if (!(bool)typeof(MessagePropertyFilter).GetField(asked).GetValue(Filter))
                throw new InvalidOperationException("Property " + asked + " was not retrieved when receiving the message.");
            if (!Values.TryGetValue(name, out object value)) return otherwise;
            if (value is Exception failure) throw failure;
            return (T)value;
        }

        public long LookupId => Get(Lookup);
        public string Id => Get("00112233-4455-6677-8899-aabbccddeeff\\" + (int)Lookup);
        public string CorrelationId => Get(NoId);
        public string TransactionId => Get(NoId);
        public string Label => Get("");
        public int AppSpecific => Get(0);
        public int BodyType => Get(0);
        public DateTime SentTime => Get(DateTime.Now);
        public TimeSpan TimeToBeReceived => Get(Infinite);
        public TimeSpan TimeToReachQueue => Get(Infinite);
        public MessagePriority Priority => Get(MessagePriority.Normal);
        public Acknowledgment Acknowledgment => Get(Acknowledgment.None);
        public AcknowledgeTypes AcknowledgeType => Get(AcknowledgeTypes.None);
        public MessageQueue DestinationQueue => Get<MessageQueue>(null);
        public MessageQueue ResponseQueue => Get<MessageQueue>(null);
        public MessageQueue AdministrationQueue => Get<MessageQueue>(null);
        public bool Recoverable => Get(false);
        public bool IsFirstInTransaction => Get(false);
        public bool IsLastInTransaction => Get(false);
        public bool UseDeadLetterQueue => Get(false);
        public bool UseJournalQueue => Get(false);
        public bool UseEncryption => Get(false);
        public byte[] Extension => Get(new byte[0]);
        public byte[] SenderId => Get(new byte[0]);
        public byte[] SenderCertificate => Get(new byte[0]);
        public byte[] DigitalSignature => Get(new byte[0]);
        public byte[] DestinationSymmetricKey => Get(new byte[0]);

        // The real stream is a window on a larger buffer, which it does not expose.
        public Stream BodyStream
        {
            get
            {
                byte[] body = Get(new byte[0]);
                return new MemoryStream(body.Concat(new byte[100]).ToArray(), 0, body.Length);
            }
        }
    }

    public class MessageQueue : System.Collections.IEnumerable
    {
        // Held is the one queue that exists, under the name and access mode in Exists. Before runs ahead of each peek.
        public static SortedDictionary<long, Message> Held = new SortedDictionary<long, Message>();
        public static string Exists;
        public static Action<long> Before = id => { };
        readonly string opened;

        public MessageQueue(string path, QueueAccessMode mode)
        {
            FormatName = path.Substring("FormatName:".Length);
            opened = path + " " + mode;
        }

        public string FormatName { get; }
        public MessagePropertyFilter MessageReadPropertyFilter { get; set; }
        public void Close() { }

        // The real class opens the queue and peeks through it, which fails for a host that cannot be reached.
        public System.Collections.IEnumerator GetEnumerator() => new Unreachable();

        class Unreachable : System.Collections.IEnumerator
        {
            public object Current => null;
            public bool MoveNext() => throw new MessageQueueException(MessageQueueErrorCode.QueueNotFound);
            public void Reset() { }
        }

        public Cursor CreateCursor() => opened == Exists ? new Cursor() : throw new MessageQueueException(MessageQueueErrorCode.QueueNotFound);

        public Message Peek(TimeSpan timeout, Cursor cursor, PeekAction action)
        {
            if (timeout != TimeSpan.Zero || (action == PeekAction.Current) != (cursor.At == 0)) throw new ArgumentException("a misused cursor");
            Before(0);
            cursor.At = Held.Keys.FirstOrDefault(id => id > cursor.At);
            return cursor.At == 0 ? throw new MessageQueueException(MessageQueueErrorCode.IOTimeout) : Read(cursor.At);
        }

        public Message PeekByLookupId(long lookupId)
        {
            Before(lookupId);
            return Held.ContainsKey(lookupId) ? Read(lookupId) : throw new InvalidOperationException("Message requested was not found in the queue specified.");
        }

        Message Read(long id) => new Message { Values = Held[id].Values, Filter = MessageReadPropertyFilter, Lookup = id };
    }

    // Scenarios fill the queue for the tests in powershell_test.go.
    public static class Scenarios
    {
        const string Stuck = @"DIRECT=TCP:192.0.2.1\private$\orders";
        const long First = 0x0700000000000001;

        static MessageQueue Named(string name) => new MessageQueue("FORMATNAME:" + name, QueueAccessMode.Send);
        static void Put(long id, Dictionary<string, object> values) => MessageQueue.Held[id] = new Message { Values = values };

        public static void Arrange(string scenario)
        {
            MessageQueue.Exists = "FormatName:" + (scenario == "dead" ? @"DIRECT=OS:.\SYSTEM$;DEADXACT Peek" : Stuck + " PeekAndAdmin");
            if (scenario == "empty") return;
            TimeSpan left = TimeSpan.FromHours(scenario == "dead" ? 0 : 11);
            Put(First, new Dictionary<string, object>
            {
                ["Label"] = "\"Gr\u00fc\u00dfe\"\\\n\u4e16\U0001F642", ["BodyStream"] = Enumerable.Range(0, 300000).Select(i => (byte)i).ToArray(),
                ["Id"] = "00112233-4455-6677-8899-aabbccddeeff\\-2", ["CorrelationId"] = "00112233-4455-6677-8899-aabbccddeeff\\258",
                ["BodyType"] = 0x1011, ["AppSpecific"] = -1, ["Extension"] = new byte[] { 7 }, ["Priority"] = MessagePriority.Lowest,
                ["SentTime"] = DateTime.UtcNow.AddHours(-13).ToLocalTime(), ["TimeToReachQueue"] = left, ["TimeToBeReceived"] = left,
                ["Acknowledgment"] = scenario == "dead" ? Acknowledgment.ReachQueueTimeout : Acknowledgment.None,
                ["DestinationQueue"] = Named(Stuck), ["ResponseQueue"] = Named(@"DIRECT=OS:app\private$\replies"),
                ["Recoverable"] = true, ["IsFirstInTransaction"] = true, ["IsLastInTransaction"] = true, ["UseDeadLetterQueue"] = true,
                ["SenderId"] = new byte[] { 1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0 }, ["DigitalSignature"] = new byte[128],
            });
            Put(First + 1, new Dictionary<string, object> { ["Label"] = "empty" });
            Put(First + 2, new Dictionary<string, object> { ["Label"] = "one byte", ["BodyStream"] = new byte[] { 0 } });
            long arrivals = 0;
            if (scenario == "broken") MessageQueue.Held[First + 2].Values["BodyStream"] = new IOException("the body is unreadable");
            if (scenario == "restarted") MessageQueue.Before = id => { if (id == First + 1) throw new MessageQueueException(MessageQueueErrorCode.StaleHandle); };
            if (scenario == "busy") MessageQueue.Before = id => { if (id != 0) Put(++arrivals, new Dictionary<string, object>()); };
            if (scenario == "changing") MessageQueue.Before = id =>
            {
                if (id == 0 && ++arrivals == 2) throw new MessageQueueException(MessageQueueErrorCode.MessageAlreadyReceived);
                if (id != First + 1) return;
                MessageQueue.Held.Remove(id);
                Put(1, new Dictionary<string, object> { ["Label"] = "urgent" });
            };
        }
    }
}
