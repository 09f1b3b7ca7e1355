"""One rank of a PyTorch job over Gloo, for `measure.py torch_replay`: torch_job.py FOLDER RANK.

It trains one model with DDP on all four ranks and another with FSDP on a 2x2 mesh, and leaves in
FOLDER its Flight Recorder dump, its profile, and the calls that PyTorch's dispatcher saw. With a
third argument it instead times those calls alone, and rank 0 prints the microseconds of a step.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# Nothing else in the project needs PyTorch, so the type checker must do without it.
torch: Any = import_module("torch")
dist: Any = import_module("torch.distributed")

RANKS = 4
STEPS = 3
OPERATORS = {
    "allreduce_": "all_reduce",
    "_allgather_base_": "all_gather",
    "_reduce_scatter_base_": "reduce_scatter",
    "broadcast_": "broadcast",
}


def spy_on_calls(calls: list[dict[str, Any]]) -> Any:
    """Lists the collectives by another way than either trace does."""

    def dispatch(_mode: Any, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator.namespace == "c10d":
            leaves = torch.utils._pytree.tree_leaves(args)
            largest = max(filter(torch.is_tensor, leaves), key=torch.numel)
            group = next(each for each in leaves if isinstance(each, torch.ScriptObject))
            calls.append(
                {
                    "collective": OPERATORS[operator._opname],
                    "dtype": str(largest.dtype).removeprefix("torch."),
                    "bytes": largest.nbytes,
                    "group": dist.get_process_group_ranks(dist.ProcessGroup.unbox(group)),
                }
            )
        return operator(*args, **(kwargs or {}))

    base = import_module("torch.utils._python_dispatch").TorchDispatchMode
    return type("Spy", (base,), {"__torch_dispatch__": dispatch})()


def layers(width: int) -> Any:
    return torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(3)))


def train(folder: Path, rank: int, mesh: Any) -> None:
    replicated = torch.nn.parallel.DistributedDataParallel(layers(768), bucket_cap_mb=3)
    sharded = layers(512)
    for module in (*sharded, sharded):
        import_module("torch.distributed.fsdp").fully_shard(module, mesh=mesh)

    def step() -> None:
        loss = replicated(torch.randn(4, 768)).sum() + sharded(torch.randn(4, 512)).sum()
        loss.backward()
        dist.all_reduce(loss.detach().double())

    # DDP settles its buckets in the first two steps.
    step()
    step()
    recorder = torch._C._distributed_c10d
    with torch.profiler.profile(
        record_shapes=True,
        schedule=torch.profiler.schedule(wait=0, warmup=0, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(f"{folder}/profile/{rank}.json.gz"),
    ) as profiler:
        for _ in range(STEPS):
            step()
            profiler.step()
    (folder / "pickle" / f"trace_{rank}").write_bytes(recorder._dump_fr_trace())
    (folder / "json" / f"trace_{rank}.json").write_bytes(recorder._dump_fr_trace_json())
    calls: list[dict[str, Any]] = []
    with spy_on_calls(calls):
        step()
    (folder / f"calls_{rank}.json").write_text(json.dumps(calls))


def call_alone(call: dict[str, Any], mesh: Any) -> Callable[[], Any]:
    groups = [dist.group.WORLD, *mesh.get_all_groups()]
    group = next(each for each in groups if dist.get_process_group_ranks(each) == call["group"])
    dtype = getattr(torch, call["dtype"])
    whole = torch.zeros(call["bytes"] // dtype.itemsize, dtype=dtype)
    share = torch.zeros(len(whole) // len(call["group"]), dtype=dtype)
    return {
        "all_reduce": lambda: dist.all_reduce(whole, group=group),
        "all_gather": lambda: dist.all_gather_into_tensor(whole, share, group=group),
        "reduce_scatter": lambda: dist.reduce_scatter_tensor(share, whole, group=group),
        "broadcast": lambda: dist.broadcast(whole, call["group"][0], group=group),
    }[call["collective"]]


def microseconds_of(call: Callable[[], Any]) -> float:
    """The median over batches of calls, each as its slowest rank timed it."""
    batches = []
    for _ in range(7):
        dist.barrier()
        start = time.perf_counter()
        for _ in range(10):
            call()
        batches.append((time.perf_counter() - start) * 1e5)
    slowest = torch.tensor(batches)
    dist.all_reduce(slowest, op=dist.ReduceOp.MAX)
    return float(statistics.median(slowest.tolist()))


def time_alone(folder: Path, rank: int, mesh: Any) -> None:
    step = json.loads((folder / f"calls_{rank}.json").read_text())
    distinct = [call for index, call in enumerate(step) if call not in step[:index]]
    times = [microseconds_of(call_alone(call, mesh)) * step.count(call) for call in distinct]
    if rank == 0:
        print(sum(times))


def main() -> None:
    folder, rank = Path(sys.argv[1]), int(sys.argv[2])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    mesh = dist.device_mesh.init_device_mesh("cpu", (2, 2), mesh_dim_names=("replicate", "shard"))
    (time_alone if len(sys.argv) > 3 else train)(folder, rank, mesh)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
