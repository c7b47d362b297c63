// "write" prints orders that hold .NET's own types, as JSON Lines records with the values that went in.
// internal/body/nrbf/testdata/values.jsonl is that output under Mono.
// "read FILE" loads each line of base64 with BinaryFormatter, and prints what the application would see.
// With RENAMED defined, the same classes have other names.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Collections.Specialized;
using System.Data;
using System.Data.SqlTypes;
using System.IO;
using System.Linq;
using System.Net;
using System.Numerics;
using System.Reflection;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Formatters;
using System.Runtime.Serialization.Formatters.Binary;
using System.Text;
using System.Threading;

#if RENAMED
namespace Store
{
    [Serializable] class Record { private int revision = 7; protected string Owner = "ops"; protected int Shift = 1; }
    [Serializable] partial class Order : Record { }
#else
namespace Shop
{
    [Serializable] class Entity { private int revision = 7; protected string Owner = "ops"; protected int Shift = 1; }
    [Serializable] partial class Order : Entity { }
#endif
    enum Status : short { Open = 1, Held = 2 }
    [Serializable] class Address { public string City; }
    [Serializable] class Line { public string Sku, Currency; public Order Order; }
    [Serializable] class Lines : KeyedCollection<string, Line> { protected override string GetKeyForItem(Line line) => line.Sku; }
    [Serializable] class Tags : CollectionBase { public Tags(string tag) { List.Add(tag); } }
    [Serializable] class Notes : DictionaryBase { public Notes(string key, string note) { Dictionary.Add(key, note); } }
    [Serializable] class Labels : StringDictionary { }

    [Serializable]
    class Rows : DataTable
    {
        public Rows() : base("Orders") { }
        protected Rows(SerializationInfo info, StreamingContext context) : base(info, context) { }
    }

    partial class Order
    {
        public string Currency = "EUR", Refund = "EUR";
        public Address BillTo, ShipTo;
        public List<Line> Lines = new List<Line>();
        public Status Status = Status.Open; public object Boxed = 5L; public decimal Total = 1.50m; public decimal? Fee = 2m;
        public bool Paid = false; public char Grade = 'a'; public double Weight = 0.5; public TimeSpan Wait = TimeSpan.FromMinutes(90);
        public DateTime Utc = new DateTime(2025, 3, 14, 2, 7, 0, DateTimeKind.Utc), Due = new DateTime(2025, 3, 15);
        public DateTimeOffset Zoned = new DateTimeOffset(2025, 3, 14, 2, 7, 0, TimeSpan.FromMinutes(-330));
        public Guid Reference = new Guid("8286d046-9740-a3e4-95cf-ff46699c73c4"); public Version Schema = new Version(1, 2);
        public Uri Callback = new Uri("http://old.example/paid?id=1"), Page = new Uri("a/b", UriKind.Relative);
        public byte[] Blob = { 1, 2, 3 }; public char[] Word = "ab".ToCharArray(); public StringBuilder Log = new StringBuilder("ok", 2);
        public Type Handler = typeof(Line); public DBNull Nothing = DBNull.Value; public BigInteger Big = -BigInteger.Pow(10, 20);
    }

    [Serializable]
    class Sql
    {
        public SqlBoolean Paid = false, Sent = true, Unknown = SqlBoolean.Null; public SqlInt32 Count = 0, NoCount = SqlInt32.Null;
        public SqlMoney Price = 12.5m, Tiny = -0.0001m, NoPrice = SqlMoney.Null; public SqlSingle Ratio = 0.25f;
        public SqlDecimal Amount = SqlDecimal.Parse("-12345678901234567890123456.780"), NoAmount = SqlDecimal.Null;
        public SqlDateTime At = new DateTime(1899, 12, 31, 23, 59, 59, 997); public SqlString Name = "Ann", NoName = SqlString.Null;
        public SqlGuid Id = new Guid("8286d046-9740-a3e4-95cf-ff46699c73c4"); public SqlBinary Stamp = new byte[] { 1, 2, 3 };
    }

    [Serializable]
    class Maps
    {
        public Dictionary<string, int> Stock = new Dictionary<string, int> { { "a", 1 }, { "b", 2 } };
        public NameValueCollection Query = new NameValueCollection { { "k", "1" }, { null, "2" }, { "k", "3" }, { "last", "4" } };
        public WebHeaderCollection Web = new WebHeaderCollection { { "Tenant", "contoso" }, { "Trace", "t1" } };
        public OrderedDictionary Ordered = new OrderedDictionary { { "k", 5 } };
        public ListDictionary Small = new ListDictionary { { "j", 6 }, { "k", 7 } };
        public HybridDictionary Hybrid = new HybridDictionary(50) { { "k", 8 } };
        public Labels Labels = new Labels { { "K", "9" } };
        public Notes Notes = new Notes("k", "10");
        public SortedList Sorted = SortedList.Synchronized(new SortedList { { "k", 12 } });
        public ReadOnlyDictionary<string, int> Fixed = new ReadOnlyDictionary<string, int>(new Dictionary<string, int> { { "k", 13 } });
        public Lines Keyed = new Lines { new Line { Sku = "S1", Currency = "NOK" } };
        public Tags Tags = new Tags("t");
        public ArrayList Frozen = ArrayList.ReadOnly(new ArrayList { 14 });
        public Queue Waiting = Queue.Synchronized(new Queue(new[] { 15 }));
        public HashSet<string> Flags = new HashSet<string> { "x", "y" };
    }

    static class Program
    {
        static Order NewOrder()
        {
            var order = new Order();
            order.BillTo = order.ShipTo = new Address { City = "Oslo" };
            order.Lines.AddRange(new[] { "S1", "S2" }.Select(sku => new Line { Sku = sku, Currency = "EUR", Order = order }));
            return order;
        }

        // The rows are unchanged, deleted, changed, being edited and added, in that order.
        static DataTable NewTable()
        {
            var table = new Rows { RemotingFormat = SerializationFormat.Binary };
            table.Columns.Add("OrderId", typeof(int));
            table.Columns.Add("Currency", typeof(string));
            table.Columns.Add("Total", typeof(decimal));
            table.Columns.Add("Paid", typeof(SqlBoolean));
            table.Columns.Add("Level", typeof(byte));
            table.Columns.Add("Home", typeof(Address));
            table.Rows.Add(1, "EUR", null, SqlBoolean.False, 3, new Address { City = "Oslo" });
            table.Rows.Add(2, "GBP", 2.5m);
            table.Rows.Add(3, "SEK", 3.5m);
            table.Rows.Add(4, null, 4.5m);
            table.AcceptChanges();
            table.Rows[1].Delete();
            table.Rows[2]["Currency"] = "EUR";
            table.Rows.Add(5, "USD", null, SqlBoolean.True);
            table.Rows[3].BeginEdit();
            table.Rows[3]["Total"] = 9m;
            table.Rows[0].RowError = "no stock";
            return table;
        }

        static DataSet NewSet()
        {
            var set = new DataSet("Sales") { RemotingFormat = SerializationFormat.Binary };
            set.Tables.Add("Empty").Columns.Add("Unused");
            set.Tables.Add(NewTable());
            return set;
        }

        // Each expectation is PATH=VALUE|VALUE..., or PATH alone where there is no value.
        static void Write(string label, object graph, params string[] expected)
        {
            var stream = new MemoryStream();
            new BinaryFormatter().Serialize(stream, graph);
            var members = expected.Select(e => e.Split(new[] { '=' }, 2)).Select(e =>
                $"\"{e[0]}\":[" + (e.Length == 1 ? "" : string.Join(",", e[1].Split('|').Select(v => $"\"{v}\""))) + "]");
            Console.WriteLine($"{{\"label\":\"{label}\",\"body_type\":768,\"expected\":{{{string.Join(",", members)}}},\"body\":\"{Convert.ToBase64String(stream.ToArray())}\"}}");
        }

        static void WriteAll()
        {
            Write("order", NewOrder(), "Schema=1.2", "Callback=http://old.example/paid?id=1", "Page=a/b", "Log=ok", "Nothing", "UnityType=4",
                "Big=-100000000000000000000", "Owner=ops", "Status=1", "Lines/Order/Refund=EUR");
            Write("sql", new Sql(), "Paid=false", "Sent=true", "Unknown", "Count=0", "NoCount", "Price=12.50", "Tiny=-0.0001", "NoPrice", "Ratio=0.25",
                "Amount=-12345678901234567890123456.780", "NoAmount", "At=1899-12-31T23:59:59.997", "Name=Ann", "NoName", "m_value",
                "Id=8286d046-9740-a3e4-95cf-ff46699c73c4", "Stamp=AQID");
            Write("maps", new Maps(), "Stock/b=2", "Query/k=1|3", "Query/last=4", "Query/Value=1|3|2|4", "Web/Trace=t1", "Ordered/k=5", "Small/k=7", "Hybrid/k=8",
                "Labels/k=9", "Labels/contents/k", "Notes/k=10", "Sorted/k=12", "Fixed/k=13", "Keyed/Sku=S1", "Tags=t", "Frozen=14", "Waiting=15", "Version");
            var rows = new[] { "Orders/OrderId=1|3|4|5", "Currency=EUR|EUR|USD", "Total=3.5|9", "Paid=false|true", "Level=3", "Home/City=Oslo",
                "Currency.Original=GBP|SEK", "Total.Current=4.5", "Value=no stock" };
            Write("data table", NewTable(), rows);
            Write("data set", NewSet(), rows);
            Write("hosts", new[] { IPAddress.Parse("192.0.2.7"), IPAddress.Parse("2001:db8::7") }, ".=192.0.2.7|2001:db8::7");
            Write("time", new DateTime(2025, 3, 15), ".=2025-03-15T00:00:00");
        }

        static string Describe(object value, List<object> open)
        {
            if (value == null || value is DBNull) return "null";
            if (open.Any(o => ReferenceEquals(o, value))) return "back";
            var inner = new List<object>(open) { value };
            Func<IEnumerable, string> list = items => "[" + string.Join(" ", items.Cast<object>().Select(item => Describe(item, inner))) + "]";
            if (value is string) return (string)value;
            if (value is char[]) return new string((char[])value);
            if (value is DateTime) return ((DateTime)value).ToString("o");
            if (value is DateTimeOffset) return ((DateTimeOffset)value).ToString("o");
            if (value is SqlDateTime) return ((SqlDateTime)value).Value.ToString("o");
            if (value is Type) return ((Type)value).FullName;
            if (value is DataSet) return list(((DataSet)value).Tables);
            if (value is DataTable) return ((DataTable)value).GetType().FullName + list(((DataTable)value).Rows.Cast<DataRow>().Select(row => row.RowState == DataRowState.Deleted ? (object)"deleted" : row.ItemArray));
            if (value is NameValueCollection) return list(((NameValueCollection)value).AllKeys.Select(key => key + ":" + ((NameValueCollection)value)[key]));
            if (value is IDictionary) return list(((IDictionary)value).Keys.Cast<object>().Select(key => key + ":" + ((IDictionary)value)[key]));
            if (value is IEnumerable) return list((IEnumerable)value);
            if (value is Enum || value.GetType().Assembly != typeof(Program).Assembly) return value.ToString();
            var fields = new List<FieldInfo>();
            for (var type = value.GetType(); type != null; type = type.BaseType)
                fields.AddRange(type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly));
            return value.GetType().FullName + "{ " + string.Concat(fields.Select(f => f.Name + "=" + Describe(f.GetValue(value), inner) + "; ")) + "}";
        }

        static void Main(string[] args)
        {
            Thread.CurrentThread.CurrentCulture = System.Globalization.CultureInfo.InvariantCulture;
            if (args[0] == "write") { WriteAll(); return; }
            foreach (var line in File.ReadLines(args[1]))
            {
                var formatter = new BinaryFormatter { AssemblyFormat = FormatterAssemblyStyle.Full };
                try { Console.WriteLine(Describe(formatter.Deserialize(new MemoryStream(Convert.FromBase64String(line))), new List<object>())); }
                catch (Exception e) { Console.WriteLine("failed: " + e.GetBaseException().Message.Replace('\n', ' ')); }
            }
        }
    }
}
