namespace Orders;

/// <summary>Calls other services. The server decides how long each path takes.</summary>
public class Partners(HttpClient client)
{
    public Task<string> GetAsync(string path) => client.GetStringAsync(path);
}
