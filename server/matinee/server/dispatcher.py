"""What every call goes through, over gRPC or HTTP: keys, shedding, the service, counts."""

import logging
import time
import traceback
from collections.abc import Callable

from google.protobuf.message import Message

from matinee.core.errors import InvalidRequestError
from matinee.online.loader import ModelLoader
from matinee.online.tailer import Snapshot
from matinee.server.bulk import BulkScheduler
from matinee.server.metrics import Metrics
from matinee.server.options import Options
from matinee.server.reply_budget import UnreadReplies, check_size
from matinee.server.rpcs import Rpc
from matinee.server.service import Service
from matinee.server.status import OVERLOADED, RefusedError, status
from matinee.server.thread_pool import ThreadPool, current
from matinee.v1 import recommender_pb2 as pb

log = logging.getLogger(__name__)

THREADS, BATCH_THREADS, WRITE_THREADS = 8, 32, 32
MAX_WAITING, MAX_WAIT = 12_000, 2.0  # calls, and seconds, past which the server sheds
MAX_BATCHES = 800  # waiting. Fewer than a connection's streams, so the rest are told at once.
SHUTDOWN_TIMEOUT = 20.0  # seconds for the calls in flight to finish, when it stops


class Dispatcher:
    def __init__(self, loader: ModelLoader, options: Options, metrics: Metrics) -> None:
        self.keys, self.metrics, self._log_calls = options.keys, metrics, options.log_calls
        # Writers wait for the disk, and batches for their turns, on threads of their own.
        self._reads = ThreadPool(THREADS, MAX_WAITING, MAX_WAIT)
        self._writes = ThreadPool(WRITE_THREADS, MAX_WAITING, MAX_WAIT)
        self._batches = ThreadPool(BATCH_THREADS, MAX_BATCHES, MAX_WAIT)
        self.pools = {
            self._reads: THREADS,
            self._writes: WRITE_THREADS,
            self._batches: BATCH_THREADS,
        }
        self.unread, self._bulk = UnreadReplies(), BulkScheduler(self._reads.idle)
        self._loader = loader
        self._service = Service(loader.tailer.snapshot(), loader, metrics, self._bulk)

    def close(self) -> None:
        for pool in self.pools:
            pool.shutdown()

    def threads(self, rpc: Rpc) -> ThreadPool:
        return self._batches if rpc.bulk else self._writes if rpc.writes else self._reads

    def idle(self) -> bool:
        return not self.unread and all(pool.idle() for pool in self.pools)

    def handle(
        self,
        rpc: Rpc,
        authorization: str,
        receive: Callable[[], Message],
        send: Callable[[bytes], bytes],
    ) -> bytes:
        """Run on the RPC's `threads`. Only a call that will be answered has its request read.

        `send` makes the reply ready for its transport, and may still refuse it.
        """
        arrived = current.arrival
        try:
            self.keys.check(authorization, writes=rpc.writes)
            if arrived is None:
                raise RefusedError(*OVERLOADED)
            reply = send(_serialized(self._answer(rpc, receive())))
        except Exception as failure:
            refusal = self.refusal(rpc, failure, arrived)
            traceback.clear_frames(failure.__traceback__)  # which may hold megabytes of a reply
        else:
            self._ended(rpc, arrived)
            return reply
        try:
            raise refusal
        finally:
            del refusal  # or its traceback and this frame would keep each other, and the call

    def refusal(self, rpc: Rpc, failure: Exception, arrived: float | None) -> RefusedError:
        """Count a failed call, and say what its caller is told."""
        refusal = RefusedError(*status(failure), http_status=getattr(failure, "http_status", 0))
        self._ended(rpc, arrived, refusal)
        return refusal

    def _answer(self, rpc: Rpc, request: Message) -> Message | bytes:
        method: Callable[[Service, Message], Message | bytes] = getattr(Service, rpc.name)
        tailer = self._loader.tailer
        # DeleteUser says whether the user was known. Movies take longer to apply than to log, so a
        # sync that did not wait for them would leave the next read a long backlog.
        if not rpc.writes or rpc.name in ("DeleteUser", "UpdateMovies"):
            return method(self._serving(tailer.snapshot()), request)
        # A writer that read the log would wait for the commit in progress, and miss the next one.
        # So it does that only if the request seems wrong, as with a movie that was added just now.
        if isinstance(request, pb.RecordEventsRequest):  # whose entries fail one by one
            catalog = tailer.snapshot(fresh=False).recommender.catalog
            if catalog.unknown(event.movie_id for event in request.events):
                tailer.catch_up()
        try:
            return method(self._serving(tailer.snapshot(fresh=False)), request)
        except InvalidRequestError:
            tailer.catch_up()
            return method(self._serving(tailer.snapshot()), request)

    def _serving(self, snapshot: Snapshot) -> Service:
        """A `Service`, with its serialized movies, lasts as long as its snapshot is current."""
        service = self._service
        if service.snapshot is not snapshot:
            service = self._service = Service(snapshot, self._loader, self.metrics, self._bulk)
        return service

    def _ended(self, rpc: Rpc, arrived: float | None, refusal: RefusedError | None = None) -> None:
        seconds = time.perf_counter() - arrived if arrived else 0.0
        code = refusal.code.name if refusal else "OK"
        self.metrics.called(rpc.name, code, seconds)
        if self._log_calls:
            fields = {"rpc": rpc.name, "code": code, "ms": round(1e3 * seconds, 3)}
            if refusal:
                fields["error"] = refusal.message
            log.info("call", extra={"fields": fields})


def _serialized(response: Message | bytes) -> bytes:
    reply = response if isinstance(response, bytes) else response.SerializeToString()
    check_size(len(reply))
    return reply
