"""Pools whose data lives on Dask workers."""

from __future__ import annotations

import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker

from gpuboruta.device import CPU, Device, to_host
from gpuboruta.errors import DeviceError, InputError
from gpuboruta.forests.catalogue import Kind
from gpuboruta.memo import Memo
from gpuboruta.placement import choose_device

T = TypeVar("T")
_ATTEMPTS = 4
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
    return [worker for i in range(max(counts.values(), default=0)) for worker in sorted(counts) if i < counts[worker]]


def agree_on_device(client: Client, request: str, kind: Kind, n_rows: int, n_columns: int) -> Device:
    """The device that the workers would each choose for this much data, or the CPU if they differ."""
    list_threads(client)
    devices, notes = set(), set()
    for answer in client.run(_choose, request, kind, n_rows, n_columns, on_error="return").values():
        if isinstance(answer, tuple):
            devices.add(answer[0])
            notes |= answer[1]
        elif not isinstance(answer, OSError):  # A worker that has just died has no say.
            raise answer
    for note in sorted(notes):
        warnings.warn(f"On a Dask worker: {note}", stacklevel=2)
    return devices.pop() if len(devices) == 1 else CPU


def _choose(*arguments: Any) -> tuple[Device, set[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return choose_device(*arguments), {str(warning.message) for warning in caught}


class Resident:
    """Host data on a worker, which its first job there copies to the worker's device."""

    def __init__(self, data: Any, kind: Kind, device: Device) -> None:
        self.data, self._kind, self._device, self._memo = data, kind, device, Memo()

    def __sizeof__(self) -> int:
        """Dask weighs this before it moves a job to another worker, or the data to disk."""
        return sum(getattr(part, "nbytes", 0) for part in vars(self.data).values())

    def run(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Any:
        if not self._device.is_gpu:
            return function(self.data, *job)
        with self._device.active():
            result = function(self._memo.get("copy", None, self._upload), *job)
        return type(result)(*map(to_host, result)) if isinstance(result, tuple) else to_host(result)

    def _upload(self) -> Any:
        self._kind.check_card(self._device)  # The worker may have joined after the others were checked.
        return self.data.to(self._device)


class _Call:
    """A job, in a form that Dask does not search for tasks and futures."""

    def __init__(self, function: Callable[..., Any], job: tuple[Any, ...]) -> None:
        self._function, self._job = function, job

    def __call__(self, resident: Resident) -> Any:
        return resident.run(self._function, self._job)


class _ClusterPool(ABC):
    device = CPU
    n_shards = 1

    def __init__(self, client: Client) -> None:
        self._client = client
        self._held: dict[Any, Future] = {}
        self.n_workers = len(list_threads(client))

    def close(self) -> None:
        """Free the workers' memory, even if a traceback still refers to the data."""
        for future in self._held.values():
            future.release()

    @abstractmethod
    def _locate(self, shards: Sequence[int]) -> list[Future]:
        """The data for each job."""

    def map(
        self, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], shards: Sequence[int] | None = None
    ) -> list[T]:
        """Jobs are pure, so those lost with a worker are simply run again."""
        for _ in range(_ATTEMPTS):
            try:
                homes = zip(jobs, self._locate(shards or [0] * len(jobs)), strict=True)
                futures = [
                    self._client.submit(_Call(function, job), home, key=_new_key(function)) for job, home in homes
                ]
                return self._client.gather(futures)
            except (CancelledError, KilledWorker, OSError) as error:
                failure = f"{type(error).__name__}: {error}"
        raise DeviceError(f"The Dask cluster kept losing the work ({failure}).")


def _new_key(function: Callable[..., Any]) -> str:
    return f"gpuboruta_{function.__name__}-{uuid.uuid4().hex}"


class CopiedPool(_ClusterPool):
    """Every worker holds the whole table.

    Each copy has its own key, because Dask trims spare replicas of one key and would then fetch them again.
    """

    def __init__(self, client: Client, resident: Resident) -> None:
        super().__init__(client)
        self._resident = resident

    def _locate(self, shards: Sequence[int]) -> list[Future]:
        threads = list_threads(self._client)
        for worker in dict.fromkeys(threads):
            if worker not in self._held or self._held[worker].status != "finished":
                self._held[worker] = self._client.scatter(self._resident, workers=[worker], hash=False)
        return [self._held[threads[i % len(threads)]] for i in range(len(shards))]


class ShardedPool(_ClusterPool):
    """The table is spread over the workers, in shards that Dask can compute again if one is lost."""

    def __init__(self, client: Client, shards: list[Future]) -> None:
        super().__init__(client)
        self._held = dict(enumerate(shards))
        self.n_shards = len(shards)

    def _locate(self, shards: Sequence[int]) -> list[Future]:
        return [self._held[shard] for shard in shards]
