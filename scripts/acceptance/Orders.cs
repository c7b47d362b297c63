// A .NET Framework WCF client and service for Test-Acceptance.ps1. It is C# 5, which Windows can compile by itself.
//
//   Orders.exe send  URI default|none COUNT   sends the orders 1 to COUNT
//   Orders.exe serve URI default|none LOG     adds a line to LOG for each order, and exits with 1 if the service faults
using System;
using System.IO;
using System.ServiceModel;
using System.Threading;

[ServiceContract]
public interface IOrders
{
    [OperationContract(IsOneWay = true)]
    void Place(int number, string note);
}

[ServiceBehavior(InstanceContextMode = InstanceContextMode.Single)]
public class Orders : IOrders
{
    const string Note = "Gr\u00fc\u00dfe, \u4e16\u754c";
    string log;

    public void Place(int number, string note)
    {
        File.AppendAllText(log, (note == Note ? number.ToString() : "changed " + number) + Environment.NewLine);
    }

    static int Main(string[] args)
    {
        if (args.Length != 4 || (args[0] != "send" && args[0] != "serve"))
        {
            Console.Error.WriteLine("usage: Orders.exe send|serve URI default|none COUNT|LOG");
            return 2;
        }
        // Default security needs MSMQ's integration with Active Directory. Every other setting keeps its default.
        var binding = args[2] == "default" ? new NetMsmqBinding() : new NetMsmqBinding(NetMsmqSecurityMode.None);
        return args[0] == "send" ? Send(binding, args[1], int.Parse(args[3])) : Serve(binding, args[1], args[3]);
    }

    static int Send(NetMsmqBinding binding, string uri, int count)
    {
        var factory = new ChannelFactory<IOrders>(binding, new EndpointAddress(uri));
        IOrders channel = factory.CreateChannel();
        for (int number = 1; number <= count; number++)
        {
            channel.Place(number, Note);
        }
        factory.Close();
        return 0;
    }

    static int Serve(NetMsmqBinding binding, string uri, string log)
    {
        var faulted = new ManualResetEvent(false);
        var host = new ServiceHost(new Orders { log = log });
        host.AddServiceEndpoint(typeof(IOrders), binding, uri);
        host.Faulted += delegate { faulted.Set(); };
        host.Open();
        faulted.WaitOne();
        Console.Error.WriteLine("the service faulted");
        return 1;
    }
}
