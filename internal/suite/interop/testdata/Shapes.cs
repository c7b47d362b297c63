// Writes object graphs with BinaryFormatter, as JSON Lines records on standard output.
// Each record's "expected" key holds, by path, the values that went in.
// internal/body/nrbf/testdata/shapes.jsonl is this program's output under Mono.
using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.IO;
using System.Linq;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Formatters.Binary;

namespace Shapes
{
    [Serializable] class Entity { private int secret = 7; protected string Owner = "base"; public long Id { get; set; } }
    [Serializable] class Invoice : Entity { public string Number { get; set; } }
    [Serializable] struct Money { public decimal Amount; public string Currency; }
    [Serializable] class Address { public string City; }
    [Serializable] class Parcel { public Address BillTo, ShipTo; public List<string> Tags, SameTags; }
    [Serializable] class Node { public string Name; public Node Next; }
    [Serializable] class Lines : List<Address> { public string Note = "derived"; }
    [Serializable] class Places : Collection<Address> { }
    [Serializable] class Box { public object Content; }
    enum Colour : byte { Red, Green = 200 }

    [Serializable]
    class Primitives
    {
        public bool Flag = true; public sbyte Small = -5; public ushort Port = 65535; public ulong Huge = ulong.MaxValue;
        public char Letter = '\u00fc'; public float Half = 0.5f; public double Tiny = 1e-7; public TimeSpan Wait = TimeSpan.FromMinutes(90);
        public DateTime Local = new DateTime(2025, 3, 14, 2, 7, 0, DateTimeKind.Local);
        public DateTimeOffset Zoned = new DateTimeOffset(2025, 3, 14, 2, 7, 0, TimeSpan.FromMinutes(-330));
        public int? Some = 3, None = null; public decimal? Price = 1.50m; public DateTime? Due = new DateTime(2025, 3, 15);
        public Guid? Key = new Guid("8286d046-9740-a3e4-95cf-ff46699c73c4"); public Colour Colour = Colour.Green;
        public byte[] Blob = { 1, 2, 3 }; public char[] Word = "a\U0001F600z".ToCharArray(); public string Empty = "", Null = null;
    }

    [Serializable]
    class Custom : ISerializable
    {
        public void GetObjectData(SerializationInfo info, StreamingContext context)
        {
            info.AddValue("Renamed", 42);
            info.AddValue("Where", new Address { City = "Oslo" });
        }
    }

    static class Program
    {
        // Each expectation is PATH=VALUE|VALUE..., or PATH alone where there is no value.
        static void Write(string label, object graph, params string[] expected)
        {
            var stream = new MemoryStream();
            new BinaryFormatter().Serialize(stream, graph);
            var members = expected.Select(e => e.Split(new[] { '=' }, 2)).Select(e =>
                Quote(e[0]) + ":[" + (e.Length == 1 ? "" : string.Join(",", e[1].Split('|').Select(Quote))) + "]");
            Console.WriteLine($"{{\"label\":\"{label}\",\"body_type\":768,\"expected\":{{{string.Join(",", members)}}},\"body\":\"{Convert.ToBase64String(stream.ToArray())}\"}}");
        }

        static string Quote(string s) => '"' + string.Concat(s.Select(c => c < 127 ? c.ToString() : "\\u" + ((int)c).ToString("x4"))) + '"';
        static Box In(object content) => new Box { Content = content };
        static Address At(string city) => new Address { City = city };

        static void Main()
        {
            Write("inheritance", new Invoice { Id = 9000000000, Number = "I-1" }, "Invoice/Id=9000000000", "Number=I-1", "secret=7", "Owner=base");
            Write("primitives", new Primitives(), "Flag=true", "Small=-5", "Port=65535", "Huge=18446744073709551615", "Letter=\u00fc", "Half=0.5",
                "Tiny=1E-07", "Wait=PT1H30M", "Local=2025-03-14T02:07:00", "Zoned=2025-03-14T02:07:00-05:30", "Some=3", "None", "Price=1.50",
                "Due=2025-03-15T00:00:00", "Key=8286d046-9740-a3e4-95cf-ff46699c73c4", "Colour=200", "Blob=AQID", "Word=a\U0001F600z", "Empty=", "Null");
            Write("structs", In(new[] { new Money { Amount = 1.5m, Currency = "EUR" }, new Money { Amount = -2, Currency = "EUR" } }),
                "Content/Amount=1.5|-2", "Currency=EUR|EUR");
            Write("jagged", In(new[] { new[] { 1, 2 }, null, new int[0], new[] { 3 } }), "Content=1|2|3");
            Write("rectangular", In(new[,] { { "a", "b" }, { null, "d" } }), "Content=a|b|d");
            Write("decimals", In(new[] { 1.5m, 20m }), "Content=1.5|20");
            var offset = Array.CreateInstance(typeof(short), new[] { 2 }, new[] { 5 });
            offset.SetValue((short)8, 6);
            Write("lower bound", In(offset), "Content=0|8");
            var sparse = new object[100000];
            sparse[3] = "near"; sparse[200] = 5; sparse[99999] = At("far");
            Write("sparse", In(sparse), "Content=near|5", "Content/City=far");
            Write("hashtable", In(new Hashtable { { "home", At("Oslo") } }), "Content/Key=home", "Content/Value/City=Oslo", "home/City=Oslo", "HashSize");
            Write("dictionary", In(new Dictionary<string, int> { { "a", 1 }, { "b", 2 } }), "Content/Key=a|b", "Content/Value=1|2", "Content/b=2", "Version");
            Write("empty dictionary", In(new Dictionary<string, int>()), "Content", "Version");
            Write("sorted dictionary", In(new SortedDictionary<int, string> { { 2, "b" }, { 1, "a" } }), "Content/Key=1|2", "Content/Value=a|b", "Count");
            Write("sorted list", In(new SortedList<int, string> { { 2, "b" }, { 1, null } }), "Content/Key=1|2", "Content/2=b", "_size");
            Write("list with room", In(new List<int>(10) { 4, 5 }), "Content=4|5", "_size");
            Write("array list", In(new ArrayList { 1, "two", null, At("three") }), "Content=1|two", "Content/City=three");
            Write("derived list", In(new Lines { At("Oslo") }), "Content/City=Oslo", "Content/Note=derived", "_version");
            Write("derived collection", In(new Places { At("Oslo") }), "Content/City=Oslo");
            Write("observable", In(new ObservableCollection<int> { 1, 2 }), "Content=1|2");
            Write("read-only", In(new List<int> { 1, 2 }.AsReadOnly()), "Content=1|2");
            Write("set", In(new HashSet<string> { "x", "y" }), "Content=x|y", "Capacity");
            Write("linked list", In(new LinkedList<int>(new[] { 1, 2 })), "Content=1|2");
            Write("stack", In(new Stack<int>(new[] { 1, 2, 3 })), "Content=1|2|3");
            var queue = new Queue<int>(new[] { 1, 2, 3, 4 });
            queue.Dequeue(); queue.Dequeue(); queue.Enqueue(5);
            Write("wrapped queue", In(queue), "Content=3|4|5");
            var concurrent = new ConcurrentDictionary<string, int>();
            concurrent["a"] = 1;
            Write("concurrent dictionary", In(concurrent), "Content/a=1");
            Write("ISerializable", new Custom(), "Custom/Renamed=42", "Where/City=Oslo");
            Write("exception", In(new InvalidOperationException("no stock")), "Content/Message=no stock");
            var first = new Node { Name = "first" };
            first.Next = new Node { Name = "second", Next = first };
            Write("cycle", first, "Name=first|second", "Next/Name=second|first");
            var self = new ArrayList { "me" };
            self.Add(self);
            Write("list in itself", In(self), "Content=me");
            var tags = new List<string> { "t1", "t2" };
            var home = At("Oslo");
            Write("shared", new Parcel { BillTo = home, ShipTo = home, Tags = tags, SameTags = tags }, "City=Oslo", "BillTo/City=Oslo", "ShipTo/City=Oslo", "SameTags=t1|t2");
            Write("string", "<Order><Id>5</Id><Id>6</Id></Order>", "Order/Id=5|6");
            Write("number", 42, ".=42");
            Write("decimal", -12345678901234567890.5m, ".=-12345678901234567890.5");
            Write("guid", new Guid("8286d046-9740-a3e4-95cf-ff46699c73c4"), ".=8286d046-9740-a3e4-95cf-ff46699c73c4");
        }
    }
}
