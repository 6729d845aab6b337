namespace Orders;

/// <summary>Calls other services. The server decides how long each path takes.</summary>
public class Partners(HttpClient client)
{
    public Task<string> GetAsync(string path) => client.GetStringAsync(path);

    public async Task SignInAsync(string password)
    {
        using var request = new HttpRequestMessage(HttpMethod.Get, $"/fraud?password={password}");
        request.Headers.Authorization = new("Bearer", password);
        using HttpResponseMessage response = await client.SendAsync(request);
    }
}
