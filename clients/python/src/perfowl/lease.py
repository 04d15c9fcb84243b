"""A phone that this process holds, and the runs that it records there."""

import logging
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Self

from perfowl.connection import Connection
from perfowl.errors import PerfowlError
from perfowl.options import Options, requests_for
from perfowl.run import Run
from perfowl.signals import stopped_by_signals
from perfowl.v1 import capture_service_pb2 as capture

_LOG = logging.getLogger("perfowl")


class Lease:
    """The sole right to record a phone, until `close`. `Client.prepare` gives one.

    The daemon takes it back when this process dies, or after five minutes without a run.
    """

    def __init__(self, connection: Connection, app: str, options: Options, *, keep: bool) -> None:
        self._connection = connection
        self._prepare, self._start = requests_for(app, options)
        self._is_fresh = True
        step = self._make_ready()
        self._prepare.lease_id = step.lease_id
        self.device, self.app = step.device, step.app
        self._start.lease_id, self._start.keep_lease = step.lease_id, keep
        with ExitStack() as held:
            held.callback(self._release)
            # A condition ends with this process.
            if keep or self._prepare.condition:
                request = capture.HoldLeaseRequest(lease_id=step.lease_id)
                hold = connection.stream(connection.capture.HoldLease, request)
                next(held.enter_context(closing(hold)))
            self._held = held.pop_all()

    def _make_ready(self) -> capture.PrepareResponse:
        method = self._connection.capture.Prepare
        with closing(self._connection.stream(method, self._prepare)) as steps:
            step: capture.PrepareResponse
            for step in steps:
                _LOG.info("%s", step.progress)
        return step

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _release(self) -> None:
        # If this fails, the lease runs out by itself.
        with suppress(PerfowlError):
            request = capture.ReleaseRequest(lease_id=self._start.lease_id)
            self._connection.call(self._connection.capture.Release, request)

    @contextmanager
    def record(self, *, tags: Mapping[str, str] | None = None) -> Iterator[Run]:
        """As `Client.record`, with the lease's options, and these tags beside its own."""
        if not self._is_fresh and (self._prepare.condition or self._prepare.wait_cool_s):
            self._make_ready()
        self._is_fresh = False
        request = capture.StartRequest()
        request.CopyFrom(self._start)
        request.request_id = uuid.uuid4().hex
        request.tags.update(tags or {})
        try:
            run = self._begin(request)
        except KeyboardInterrupt:
            # The session may have begun. The same request then names it, so that it can be ended.
            with suppress(PerfowlError):
                self._begin(request).stop(by="SIGINT")
            raise
        with stopped_by_signals(run):
            try:
                _await_recording(run)
                yield run
            except BaseException as error:
                _end_after(run, error)
                raise
            run.stop()

    def _begin(self, request: capture.StartRequest) -> Run:
        reply = self._connection.call(self._connection.capture.Start, request)
        return Run(self._connection, reply.session_id, own=True)


def _await_recording(run: Run) -> None:
    with closing(run.watch(width=1)) as updates:
        for update in updates:
            if update.state >= capture.CAPTURE_STATE_RECORDING:
                return


def _end_after(run: Run, error: BaseException) -> None:
    """Seals a run whose block raised `error`, as the command line does for a command that did."""
    # The block's own failure is the one to report.
    with suppress(PerfowlError):
        if isinstance(error, KeyboardInterrupt):
            report = run.stop(by="SIGINT")
        elif isinstance(error, SystemExit) and isinstance(error.code, int | None):
            report = run.stop(status=(error.code or 0) & 0xFF)
        else:
            report = run.stop(status=1)
        # A death has probably caused the failure.
        if report.summary.failed and report.summary.headline not in str(error):
            error.add_note(f"Perfowl, session {run.session_id}: {report.summary.headline}")
