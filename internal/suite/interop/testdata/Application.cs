// A sender and a receiver of one order, in each way that .NET stores it.
// "write" prints JSON Lines records. "read FILE" takes lines of a label, a body and an
// extension, the last two in base64, and prints what the receiver's own deserializers make of each.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Formatters.Binary;
using System.Runtime.Serialization.Json;
using System.Text;
using System.Xml;
using System.Xml.Serialization;

[Serializable, DataContract]
public class Order
{
    [DataMember] public string Currency = "EUO", Refund = "EUO", Callback = "http://old.example/paid?a=1&b=2", Note = "Malm\u00f6";
    [DataMember] public int Quantity = 1;
    [DataMember] public decimal Total = 12.50m;
    [DataMember] public bool Paid;
    [DataMember] public Guid Reference = new Guid("8286d046-9740-a3e4-95cf-ff46699c73c4");

    public override string ToString() => string.Join("|", Currency, Refund, Callback, Note, Quantity, Total, Paid, Reference);
}

public class HeaderInfo { public string Key, Value; }

static class Application
{
    class Format { public Func<object, byte[]> Write; public Func<byte[], Type, object> Read; }

    static Format Of(Action<Stream, object> write, Func<Stream, Type, object> read) => new Format {
        Write = o => { var s = new MemoryStream(); write(s, o); return s.ToArray(); },
        Read = (b, t) => read(new MemoryStream(b), t),
    };

    static Format Xml(Encoding encoding) => Of(
        (s, o) => new XmlSerializer(o.GetType()).Serialize(new StreamWriter(s, encoding), o),
        (s, t) => new XmlSerializer(t).Deserialize(s));

    static Format Json(Encoding encoding) => Of(
        (s, o) => { using (var w = JsonReaderWriterFactory.CreateJsonWriter(s, encoding, false)) new DataContractJsonSerializer(o.GetType()).WriteObject(w, o); },
        (s, t) => new DataContractJsonSerializer(t).ReadObject(JsonReaderWriterFactory.CreateJsonReader(s, encoding, XmlDictionaryReaderQuotas.Max, null)));

    static Format Packed(Func<Stream, CompressionMode, Stream> open, Format inner) => Of(
        (s, o) => { using (var z = open(s, CompressionMode.Compress)) new BinaryWriter(z).Write(inner.Write(o)); },
        (s, t) => { var plain = new MemoryStream(); open(s, CompressionMode.Decompress).CopyTo(plain); return inner.Read(plain.ToArray(), t); });

    // The application serializes the order itself, and hands the text to a formatter.
    static Format InString(Format outer, Format inner) => new Format {
        Write = o => outer.Write(Encoding.UTF8.GetString(inner.Write(o))),
        Read = (b, t) => inner.Read(Encoding.UTF8.GetBytes((string)outer.Read(b, typeof(string))), t),
    };

    static readonly Encoding Utf8 = new UTF8Encoding(false);
    static readonly Format Objects = Of((s, o) => new BinaryFormatter().Serialize(s, o), (s, t) => new BinaryFormatter().Deserialize(s));
    static readonly Format ActiveXString = new Format { Write = o => Encoding.Unicode.GetBytes((string)o), Read = (b, t) => Encoding.Unicode.GetString(b) };
    static readonly Format Contract = Of((s, o) => new DataContractSerializer(o.GetType()).WriteObject(s, o), (s, t) => new DataContractSerializer(t).ReadObject(s));
    static readonly Format BinaryXml = Of(
        (s, o) => { using (var w = XmlDictionaryWriter.CreateBinaryWriter(s, null, null, false)) new DataContractSerializer(o.GetType()).WriteObject(w, o); },
        (s, t) => new DataContractSerializer(t).ReadObject(XmlDictionaryReader.CreateBinaryReader(s, XmlDictionaryReaderQuotas.Max)));
    static Stream Gzip(Stream s, CompressionMode mode) => new GZipStream(s, mode, true);
    static Stream Deflate(Stream s, CompressionMode mode) => new DeflateStream(s, mode, true);

    static readonly Dictionary<string, Format> Formats = new Dictionary<string, Format> {
        ["objects"] = Objects, ["binary-xml"] = BinaryXml, ["contract"] = Contract,
        ["xml"] = Xml(Utf8), ["xml-with-mark"] = Xml(Encoding.UTF8), ["xml-utf16"] = Xml(Encoding.Unicode), ["xml-utf16be"] = Xml(Encoding.BigEndianUnicode),
        ["xml-utf32"] = Xml(Encoding.UTF32), ["xml-latin1"] = Xml(Encoding.GetEncoding("iso-8859-1")),
        ["json"] = Json(Utf8), ["json-utf16"] = Json(Encoding.Unicode),
        ["gzip-json"] = Packed(Gzip, Json(Utf8)), ["gzip-objects"] = Packed(Gzip, Objects), ["deflate-xml"] = Packed(Deflate, Xml(Utf8)),
        ["xml-in-objects"] = InString(Objects, Xml(Utf8)), ["json-in-objects"] = InString(Objects, Json(Utf8)),
        ["json-in-xml"] = InString(Xml(Utf8), Json(Utf8)), ["xml-in-xml"] = InString(Xml(Utf8), Contract), ["xml-in-binary-xml"] = InString(BinaryXml, Contract),
        ["activex-xml"] = InString(ActiveXString, Contract), ["activex-json"] = InString(ActiveXString, Json(Utf8)),
    };

    // The XML formats carry NServiceBus's headers, and the others Rebus's.
    static byte[] WriteHeaders(string label, Dictionary<string, string> headers) => label.Contains("xml")
        ? Xml(Utf8).Write(headers.Select(h => new HeaderInfo { Key = h.Key, Value = h.Value }).ToList())
        : Of((s, o) => RebusHeaders.WriteObject(s, o), null).Write(headers);

    static Dictionary<string, string> ReadHeaders(string label, byte[] extension) => label.Contains("xml")
        ? ((List<HeaderInfo>)Xml(Utf8).Read(extension, typeof(List<HeaderInfo>))).ToDictionary(h => h.Key, h => h.Value)
        : (Dictionary<string, string>)RebusHeaders.ReadObject(new MemoryStream(extension));

    static readonly DataContractJsonSerializer RebusHeaders = new DataContractJsonSerializer(
        typeof(Dictionary<string, string>), new DataContractJsonSerializerSettings { UseSimpleDictionaryFormat = true });

    static void Main(string[] args)
    {
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
        Console.OutputEncoding = Utf8;
        if (args[0] == "write")
        {
            var headers = new Dictionary<string, string> { ["rbs2-msg-id"] = "1", ["Tenant"] = "contoso" };
            foreach (var format in Formats)
            {
                int type = format.Key.StartsWith("activex") ? 31 : format.Key.EndsWith("objects") && !format.Key.StartsWith("gzip") ? 768 : 0;
                Console.WriteLine($"{{\"label\":\"{format.Key}\",\"body_type\":{type},\"body\":\"{Convert.ToBase64String(format.Value.Write(new Order()))}\"," +
                    $"\"extension\":\"{Convert.ToBase64String(WriteHeaders(format.Key, headers))}\"}}");
            }
            return;
        }
        foreach (var parts in File.ReadLines(args[1]).Select(line => line.Split(' ')))
        {
            var order = Formats[parts[0]].Read(Convert.FromBase64String(parts[1]), typeof(Order));
            Console.WriteLine(order + "|" + ReadHeaders(parts[0], Convert.FromBase64String(parts[2]))["Tenant"]);
        }
    }
}
