"""Pools whose data lives on Dask workers. Imported only when a client is given."""

from __future__ import annotations

import contextlib
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from itertools import chain
from typing import Protocol, Self, TypeVar

from distributed import Client, Future, KilledWorker

from gpuboruta.errors import DeviceError, InputError
from gpuboruta.runtime.device import CPU, Device, to_host
from gpuboruta.runtime.memo import Memo
from gpuboruta.runtime.pool import Job, Threads

T = TypeVar("T")
_ATTEMPTS = _SENDERS = 4
_PATIENCE_SECONDS = 60


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error


def list_threads(client: Client) -> list[str]:
    """A worker's address for each of its threads, each worker's first thread first."""
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError as error:
        raise DeviceError("The Dask cluster has no workers.") from error
    counts = client.nthreads()
    threads = [(number, worker) for worker, count in counts.items() for number in range(count)]
    return [worker for _, worker in sorted(threads)]


class Movable(Protocol):
    def to(self, device: Device) -> Self:
        """A copy on another device."""


class Resident:
    """Host data on a worker, which its first job there copies to the worker's device."""

    def __init__(self, data: Movable, device: Device, check_card: Callable[[Device], None]) -> None:
        self.data = data
        self._device = device
        self._check_card = check_card
        self._memo = Memo()

    def __sizeof__(self) -> int:
        """Dask weighs this before it moves a job to another worker, or the data to disk."""
        return sum(getattr(part, "nbytes", 0) for part in vars(self.data).values())

    def run(self, function: Callable[..., object], job: Job) -> object:
        if not self._device.is_gpu:
            return function(self.data, *job)
        with self._device.active():
            result = function(self._memo.get("copy", None, self._upload), *job)
        return type(result)(*map(to_host, result)) if isinstance(result, tuple) else to_host(result)

    def _upload(self) -> Movable:
        self._check_card(self._device)  # The worker may have joined after the others were checked.
        return self.data.to(self._device)


class _Bundle:
    """Jobs on the same data, in a form that Dask does not search for tasks and futures."""

    def __init__(self, function: Callable[..., object], jobs: list[Job]) -> None:
        self._function, self._jobs = function, jobs

    def __call__(self, resident: Resident) -> list[object]:
        return [resident.run(self._function, job) for job in self._jobs]


class _ClusterPool(ABC):
    device = CPU
    n_shards = 1

    def __init__(self, client: Client) -> None:
        self._client = client
        self._held: dict[str | int, Future] = {}
        self.n_workers = len(list_threads(client))

    def close(self) -> None:
        """Free the workers' memory, even if a traceback still refers to the data."""
        for future in self._held.values():
            future.release()

    @abstractmethod
    def _homes(self) -> list[Future]:
        """The data that jobs can be sent to: each shard, or a copy for each worker's thread."""

    def map(self, function: Callable[..., T], jobs: Sequence[Job], shards: Sequence[int] | None = None) -> list[T]:
        """Jobs are pure, so those lost with a worker are simply run again.

        Each home gets one task. With a queue of them, Dask would move some, and their data, to idle workers.
        """
        for _ in range(_ATTEMPTS):
            try:
                homes, bundles = self._homes(), defaultdict(list)
                for i in range(len(jobs)):
                    home = shards[i] if shards and self.n_shards > 1 else i % len(homes)
                    bundles[home].append(i)
                futures = [
                    self._client.submit(_Bundle(function, [jobs[i] for i in bundle]), homes[k], key=_new_key(function))
                    for k, bundle in bundles.items()
                ]
                numbers = chain.from_iterable(bundles.values())
                answers = chain.from_iterable(self._client.gather(futures))
                results = dict(zip(numbers, answers, strict=True))
                return [results[i] for i in range(len(jobs))]
            except (CancelledError, KilledWorker, OSError) as error:
                failure = f"{type(error).__name__}: {error}"
        raise DeviceError(f"The Dask cluster kept losing the work ({failure}).")


def _new_key(function: Callable[..., object]) -> str:
    return f"gpuboruta_{function.__name__}-{uuid.uuid4().hex}"


class CopiedPool(_ClusterPool):
    """Every worker holds the whole table.

    Each copy has its own key, because Dask trims spare replicas of one key and would then fetch them again.
    """

    def __init__(self, client: Client, resident: Resident) -> None:
        super().__init__(client)
        self._resident = resident

    def _homes(self) -> list[Future]:
        threads = list_threads(self._client)
        lacking = [w for w in dict.fromkeys(threads) if w not in self._held or self._held[w].status != "finished"]
        with contextlib.closing(Threads(_SENDERS)) as senders:
            senders.starmap(self._send, [(worker,) for worker in lacking])
        return [self._held[worker] for worker in threads]

    def _send(self, worker: str) -> None:
        self._held[worker] = self._client.scatter(self._resident, workers=[worker], hash=False)


class ShardedPool(_ClusterPool):
    """The table is spread over the workers, in shards that Dask can compute again if one is lost."""

    def __init__(self, client: Client, shards: list[Future]) -> None:
        super().__init__(client)
        self._held = dict(enumerate(shards))
        self.n_shards = len(shards)

    def _homes(self) -> list[Future]:
        return list(self._held.values())
