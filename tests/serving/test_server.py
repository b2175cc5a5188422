import os
import socket


def test_a_server_that_fails_leaves_its_log_outside_the_workspace(trained, cli, tmp_path):
    program = tmp_path / "tensorflow_model_server"
    program.write_text("#!/bin/sh\necho 'no such flag' >&2\nexit 9\n")
    program.chmod(0o755)
    (tmp_path / "unshare").write_text('#!/bin/sh\n[ "$3" = true ] || exec tensorflow_model_server\n')  # no namespace
    (tmp_path / "unshare").chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as rest, socket.create_server(("127.0.0.1", 0)) as grpc:
        ports = ["--port", rest.getsockname()[1], "--grpc-port", grpc.getsockname()[1]]
    before = sorted(trained.out.rglob("*"))

    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    message = cli("serve", trained.out, *ports, env=environment, status=2).stderr

    (log,) = tmp_path.glob("textmill-serving-*.log")
    assert "status 9" in message
    assert str(log) in message
    assert log.read_text() == "no such flag\n"
    assert sorted(trained.out.rglob("*")) == before
