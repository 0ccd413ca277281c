import json
import socket
import subprocess
import time


def send(server, target):
    url = server.client.base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        return json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])


def test_a_query_is_read_as_curl_sends_it(server):
    assert send(server, "/health?纹理%20a=1")["detail"] == 'No query parameter "纹理 a".'


def test_what_is_not_http_gets_problem_details(server):
    assert send(server, "/health?a b")["status"] == 400


def test_curl_posts_with_an_offer_to_upgrade_to_http2(server):
    body = '{"y_true": [1, 2], "y_pred": [1, 4], "metrics": ["mae"]}'
    command = ["curl", "-sS", "--noproxy", "*", "--http2", "-d", body, f"{server.url}/metrics/regression"]
    assert json.loads(subprocess.check_output(command))["metrics"]["mae"] == 1


def test_an_upgrade_header_is_ignored_across_packets_and_left_alone_in_a_body(server):
    body = b"x\r\nupgrade: a\r\nupgrade: b\r\n"
    head = b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade, close\r\nUpgr"
    url = server.client.base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(head)
        time.sleep(0.05)
        connection.sendall(b"ade: h2c\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        assert json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])["n_rows"] == 2


def test_a_redirect_names_no_scheme_which_a_tls_proxy_would_make_wrong(client):
    assert client.get("/datasets/?limit=1").headers["location"] == "/datasets?limit=1"
