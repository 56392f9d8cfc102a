"""Runs the configurations and commands of docs/proxies.md. Only their ports and paths are changed."""

import http.client
import re
import shlex
import socket
from pathlib import Path

from harness import PATIENCE, ROOT, Program, eventually, reserve_port

PAGE = (ROOT / "docs/proxies.md").read_text(encoding="utf-8")


def replaced(text, changes):
    for old in changes:
        assert old in text, f"{old} is not in:\n{text}"
    return re.sub("|".join(map(re.escape, changes)), lambda found: str(changes[found[0]]), text)


def block(section, language):
    return re.search(rf"^## {section}$.*?```{language}\n(.*?)```", PAGE, re.S | re.M)[1]


def ask(port, target, method="GET", headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request(method, target, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Proxy:
    def __init__(self, case):
        self.case = case
        self.folder = case.folder()
        self.folder.chmod(0o755)  # Started by root, both proxies work as other users.
        self.port = reserve_port(case)

    def run(self, *command):
        program = Program(self.case, command)

        def listens():
            assert program.process.poll() is None, program.log()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0
        eventually(listens, "the proxy")

    @staticmethod
    def words(section, changes):
        return shlex.split(replaced(block(section, "sh"), changes).replace("\\\n", ""))[1:]


class Varnish(Proxy):
    def __init__(self, case, origin_port, more_vcl=""):
        super().__init__(case)
        vcl = self.folder / "default.vcl"
        vcl.write_text(replaced(block("Varnish", "vcl"), {"8080": origin_port}) + more_vcl)
        self.run("/usr/sbin/varnishd", "-F", "-a", f"127.0.0.1:{self.port}", "-T", "none", "-f", vcl,
                 "-s", "malloc,256m", "-n", self.folder / "work")
        self.purge_words = self.words("Varnish", {"6081": self.port})


class Nginx(Proxy):
    def __init__(self, case, origin_port):
        super().__init__(case)
        purge_port, folder = reserve_port(case), self.folder
        (folder / "shop.conf").write_text(replaced(block("nginx", "nginx"), {
            "8000": f"127.0.0.1:{self.port}", "8001": purge_port, "8080": origin_port, "/var/lib/nginx": folder}))
        # This is Debian's own file, less its default site, which takes port 80.
        temporary = "".join(f"{use}_temp_path {folder}/{use};" for use in
                            ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(replaced(Path("/etc/nginx/nginx.conf").read_text(), {
            "/run/": f"{folder}/", "/var/log/nginx": folder, "/etc/nginx/conf.d/*.conf": folder / "shop.conf",
            "include /etc/nginx/sites-enabled/*;": temporary}))
        self.run("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;")
        self.purge_port = purge_port
        self.purge_words = self.words("nginx", {"8001": purge_port})
