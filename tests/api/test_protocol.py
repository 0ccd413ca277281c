import json
import socket


def send(server, target):
    url = server.client.base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        return json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])


def test_a_query_is_read_as_curl_sends_it(server):
    assert send(server, "/health?纹理%20a=1")["detail"] == 'No query parameter "纹理 a".'


def test_what_is_not_http_gets_problem_details(server):
    assert send(server, "/health?a b")["status"] == 400
