import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;

/** Uploads a table, fits a model and prints its predictions. Arguments: the server's URL and a CSV file. */
public class UploadAndPredict {
    // The default client offers to upgrade every request to HTTP/2.
    static final HttpClient CLIENT = HttpClient.newHttpClient();

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0];
        String dataset = location(post(url + "/datasets", HttpRequest.BodyPublishers.ofFile(Path.of(arguments[1]))));
        String fit = "{\"dataset_id\": \"" + dataset.replace("/datasets/", "") + "\", \"target\": \"y\"}";
        String model = location(post(url + "/models?wait=170", HttpRequest.BodyPublishers.ofString(fit)));
        String rows = "{\"rows\": [{\"x\": 1}, {\"x\": 8}]}";
        System.out.println(post(url + model + "/predict", HttpRequest.BodyPublishers.ofString(rows)).body());
    }

    static HttpResponse<String> post(String url, HttpRequest.BodyPublisher body) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url)).POST(body).build();
        HttpResponse<String> response = CLIENT.send(request, HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() >= 300) {
            throw new IllegalStateException(response.body());
        }
        return response;
    }

    static String location(HttpResponse<String> response) {
        return response.headers().firstValue("Location").orElseThrow();
    }
}
