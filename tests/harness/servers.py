"""Real servers from conda-forge, each on free loopback ports, for the tests of deploy/."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from .cache import Unavailable, cached
from .commands import Tool, need_program, wait_until

MINIO_KEY = "minio-test-key"


def conda_program(package: str, name: str) -> Tool:
    def install(folder: Path) -> None:
        done = subprocess.run(
            [need_program("micromamba"), "create", "--quiet", "--yes", "--prefix", folder / "env",
             "--override-channels", "--channel", "conda-forge", package],
            capture_output=True, text=True)
        if done.returncode != 0:
            raise Unavailable(f"cannot install {package}:\n{done.stderr}")

    return Tool([cached(f"conda/{package}", install) / "env/bin" / name])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def start_api_server(stack: ExitStack, folder: Path) -> Tool:
    """Starts Kubernetes's API server, with no node to run pods, and gives kubectl for it."""
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, key, tokens = free_port(), folder / "key.pem", folder / "tokens.csv"
    stack.enter_context(conda_program("etcd", "etcd").start(
        "--data-dir", folder / "etcd", "--listen-client-urls", store,
        "--advertise-client-urls", store, "--listen-peer-urls", peers))
    Tool([need_program("openssl")]).run("genrsa", "-out", key, 2048)
    tokens.write_text("test-token,test,1,system:masters\n")
    stack.enter_context(conda_program("kubernetes-server", "kube-apiserver").start(
        f"--etcd-servers={store}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
        f"--secure-port={port}", "--endpoint-reconciler-type=none", f"--cert-dir={folder}",
        f"--token-auth-file={tokens}", "--service-account-issuer=https://issuer.invalid",
        f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.0.0.0/24"))

    kubectl = Tool(conda_program("kubernetes-client", "kubectl").command,
                   {"KUBECONFIG": str(folder / "config"), "HOME": str(folder)})
    kubectl.run("config", "set-cluster", "test", f"--server=https://127.0.0.1:{port}",
                "--insecure-skip-tls-verify")
    kubectl.run("config", "set-credentials", "test", "--token=test-token")
    kubectl.run("config", "set-context", "test", "--cluster=test", "--user=test")
    kubectl.run("config", "use-context", "test")
    wait_until(lambda: kubectl.run("get", "--raw=/readyz", code=None).code == 0, "the API server")
    return kubectl


def start_minio(stack: ExitStack, folder: Path) -> Tool:
    """Starts MinIO, and gives rclone, to which it is the remote "store"."""
    address = f"127.0.0.1:{free_port()}"
    stack.enter_context(conda_program("minio-server", "minio").start(
        "server", folder / "data", "--address", address, "--certs-dir", folder / "certs", env={
            "MINIO_ROOT_USER": MINIO_KEY, "MINIO_ROOT_PASSWORD": MINIO_KEY, "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "HOME": str(folder)}))
    remote = {"TYPE": "s3", "PROVIDER": "Minio", "ENDPOINT": f"http://{address}",
              "ENV_AUTH": "false", "ACCESS_KEY_ID": MINIO_KEY, "SECRET_ACCESS_KEY": MINIO_KEY}
    rclone = Tool(conda_program("rclone", "rclone").command, {
        "RCLONE_CONFIG": "/dev/null", "AWS_CA_BUNDLE": "",
        **{f"RCLONE_CONFIG_STORE_{name}": value for name, value in remote.items()}})
    wait_until(lambda: rclone.run("mkdir", "store:incidents", code=None).code == 0, "MinIO")
    return rclone
