"""Both ends of the gate's benchmark: `serve ADDRESS PORT`, or a client, `MEASURE HOST PORT`, which prints a figure.

A client sends one byte. To "d" the server answers with a long download; anything else it echoes.
"""
import resource
import selectors
import socket
import statistics
import sys
import time

DOWNLOAD_BYTES = 1 << 30
PIECE_BYTES = 1 << 20
CONNECTIONS = 1000

Address = tuple[str, int]


def serve(address: Address) -> None:
    listener = socket.create_server(address, backlog=4096)
    watched = selectors.DefaultSelector()
    watched.register(listener, selectors.EVENT_READ)
    piece = bytes(PIECE_BYTES)
    print("listening", flush=True)
    while True:
        for key, _ in watched.select():
            if key.fileobj is listener:
                client = listener.accept()[0]
                watched.register(client, selectors.EVENT_READ, client)
            elif (request := key.data.recv(1 << 16)) == b"d":
                for _ in range(DOWNLOAD_BYTES // PIECE_BYTES):
                    key.data.sendall(piece)
            elif request:
                key.data.sendall(request)
            else:
                watched.unregister(key.data)
                key.data.close()


def connect(address: Address) -> socket.socket:
    server = socket.socket()
    server.connect(address)
    return server


def exchange(servers: list[socket.socket], message: bytes) -> None:
    for server in servers:
        server.sendall(message)
    for server in servers:
        if server.recv(len(message), socket.MSG_WAITALL) != message:
            sys.exit("a connection lost its bytes")


def throughput(address: Address) -> float:
    """Megabytes a second."""
    room, left = bytearray(PIECE_BYTES), DOWNLOAD_BYTES
    with connect(address) as server:
        start = time.perf_counter()
        server.sendall(b"d")
        while left:
            left -= server.recv_into(room) or sys.exit("the download ended early")
        return DOWNLOAD_BYTES / 1e6 / (time.perf_counter() - start)


def latency(address: Address) -> float:
    """Median milliseconds from connecting to the first byte of the answer."""
    samples = []
    for _ in range(CONNECTIONS):
        start = time.perf_counter()
        with connect(address) as server:
            exchange([server], b"e")
            samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1000


def crowd(address: Address) -> float:
    """How many connections carried data while all were open. They stay so until a line comes in."""
    servers = [connect(address) for _ in range(CONNECTIONS)]
    exchange(servers, b"e" * 16384)
    print("open", flush=True)
    sys.stdin.readline()
    exchange(servers, b"e")
    return len(servers)


def main(job: str, host: str, port: str) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    address = socket.gethostbyname(host), int(port)
    if job == "serve":
        serve(address)
    else:
        print({"throughput": throughput, "latency": latency, "crowd": crowd}[job](address))


if __name__ == "__main__":
    main(*sys.argv[1:])
