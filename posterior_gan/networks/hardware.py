"""Where the networks run, and in what precision."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
import warnings
from dataclasses import dataclass

import torch

from posterior_gan.common.errors import UserError
from posterior_gan.params.schema import Causal, Lstm

_GPU_REMEDY = (
    "Install the build of torch that matches the GPU and its driver "
    "(https://pytorch.org/get-started/locally/), or set `device: cpu` in params.yaml."
)
# The operations of an LSTM of this width are short. Below it, a CPU's bfloat16 kernels, one
# for each shape, save no time and double the memory.
_NARROW = 128
_THREADS = torch.get_num_threads()


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    def __str__(self) -> str:
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        else:
            kind = torch.backends.cpu.get_cpu_capability()
            name = f"{platform.machine()} CPU ({kind}), {torch.get_num_threads()} thread(s)"
        return f"{name}, {'bfloat16' if self.bfloat16 else 'float32'}"


CPU = Hardware(torch.device("cpu"), bfloat16=False)


def choose_hardware(device: str, precision: str, trains: Lstm | Causal | None = None) -> Hardware:
    """What this machine has for `device` and `precision`. The process is left as it is."""
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        if chosen.index >= (count := torch.cuda.device_count()):
            raise UserError(
                f"launcher starts more processes than this machine's {count} GPU(s). "
                f"Set its --nproc-per-node to {count}."
            )
        _try_gpu(chosen)
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        if device != "cpu":
            _report_unusable_gpu(required=device == "cuda")
        chosen = torch.device("cpu")
        # Without these instructions bfloat16 is emulated, and slower than float32.
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        native &= not (isinstance(trains, Lstm) and trains.width < _NARROW)
    bfloat16 = native if precision == "auto" else precision == "bfloat16"
    return Hardware(chosen, bfloat16)


def claim_hardware(device: str, precision: str, trains: Lstm | Causal | None = None) -> Hardware:
    """`choose_hardware` for a stage or a command, which has the process to itself."""
    hardware = choose_hardware(device, precision, trains)
    if hardware.device.type == "cuda":
        torch.cuda.set_device(hardware.device)
    tune_process(trains, hardware.bfloat16)
    return hardware


def dynamic_shapes(tensor: torch.Tensor) -> bool:
    """Whether shapes may depend on this tensor's values.

    On a CPU, skipping padding and finished rows saves real work. On a GPU it would make the host
    wait for the device, which costs more than the work saved.
    """
    return tensor.device.type == "cpu"


def _try_gpu(device: torch.device) -> None:
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        raise UserError(
            f"torch {torch.__version__} cannot use {_installed_gpu() or device}: {cause}. "
            + _GPU_REMEDY
        ) from error


def _report_unusable_gpu(required: bool) -> None:
    name = _installed_gpu()
    problem = f"torch {torch.__version__} " + (f"cannot use {name}" if name else "finds no GPU")
    if required:
        raise UserError(f"{problem}. {_GPU_REMEDY}")
    if name and "CUDA_VISIBLE_DEVICES" not in os.environ:
        warnings.warn(f"{problem}, so this runs on the CPU. {_GPU_REMEDY}", stacklevel=2)


def _installed_gpu() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.partition("\n")[0] if answer.returncode == 0 else None


def tune_process(trains: Lstm | Causal | None = None, bfloat16: bool = False) -> None:
    """Threads, caches and the allocator. They are global, so the library never calls this."""
    torch.backends.cudnn.allow_tf32 = bfloat16  # Or cuDNN's LSTM would round float32 to 10 bits.
    torch.backends.cuda.enable_cudnn_sdp(False)  # It plans anew for each shape, and we have many.
    # oneDNN compiles a kernel for every shape, and by default keeps a gigabyte or more of them.
    # A transformer's layers reuse a few. An LSTM needs others at every step, and in bfloat16
    # they take long to compile.
    few = 64 if isinstance(trains, Causal) and bfloat16 else 16
    os.environ.setdefault("LRU_CACHE_CAPACITY", str(few))
    kernels = 1024 if isinstance(trains, Lstm) and bfloat16 else few
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(kernels))
    if isinstance(trains, Lstm) and trains.width <= _NARROW and "OMP_NUM_THREADS" not in os.environ:
        # More would gain little, and on a busy machine each operation waits for the slowest.
        torch.set_num_threads(max(_THREADS // 2, 1))
    # Probabilities of unlikely words underflow, and arithmetic on denormal numbers is slow.
    torch.set_flush_denormal(True)
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # glibc returns each large temporary to the system, and the next step faults it in again.
        libc = ctypes.CDLL(None)
        trim_threshold, mmap_threshold = -1, -3
        # A transformer's step frees gigabytes at its end. -1 keeps them all for the next.
        libc.mallopt(trim_threshold, -1 if isinstance(trains, Causal) else 2**30)
        libc.mallopt(mmap_threshold, 2**28)
