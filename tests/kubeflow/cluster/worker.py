"""Starts a Python worker for Flink, as the boot program in Beam's images does: worker.py --id=... --*_endpoint=..."""

import os
import sys
from pathlib import Path

import grpc
from apache_beam.portability.api import beam_provision_api_pb2, beam_provision_api_pb2_grpc
from apache_beam.runners.worker import sdk_worker_main
from google.protobuf import json_format

if __name__ == "__main__":
    given = dict(argument.removeprefix("--").split("=", 1) for argument in sys.argv[1:])
    with grpc.insecure_channel(given["provision_endpoint"]) as channel:
        service = beam_provision_api_pb2_grpc.ProvisionServiceStub(channel)
        request = beam_provision_api_pb2.GetProvisionInfoRequest()
        info = service.GetProvisionInfo(request, metadata=[("worker_id", given["id"])]).info
    os.environ.update(
        WORKER_ID=given["id"],
        PIPELINE_OPTIONS=json_format.MessageToJson(info.pipeline_options),
        CONTROL_API_SERVICE_DESCRIPTOR=f'url: "{info.control_endpoint.url}"',
        LOGGING_API_SERVICE_DESCRIPTOR=f'url: "{info.logging_endpoint.url}"',
    )
    Path(os.environ["STARTED_WORKERS"], str(os.getpid())).touch()
    sdk_worker_main.main(sys.argv)
