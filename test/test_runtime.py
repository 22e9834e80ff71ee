"""Devices, with stand-ins that fail as torch's source says that real ones do; forks; and memory."""

import gc
import multiprocessing
import threading
import warnings
import weakref
from types import SimpleNamespace

import pytest
import torch

from rog_models import InputError, runtime
from rog_models.runtime import cached_until_released, chosen_device, has_bfloat16, release_memory, request_lock

H100, GTX_1080, BUSY = ("H100", (9, 0), ""), ("GTX 1080", (6, 1), "no kernel image"), ("T4", (7, 5), "out of memory")
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver."
FORKED = "Cannot re-initialize CUDA in forked subprocess. To use CUDA with multiprocessing, you must use 'spawn'"


@pytest.fixture
def install(monkeypatch):
    """Gives torch cards, each a name, a compute capability and the error of its kernels."""

    def install(*cards, driver_error="", listed=True):
        def is_available():
            if driver_error == OLD_DRIVER:
                warnings.warn(f"CUDA initialization: {driver_error}", stacklevel=1)
            return bool(cards) and not driver_error

        def current_device():
            if driver_error or not cards:
                raise RuntimeError(driver_error or "Found no NVIDIA driver on your system. Please check.")
            return 0

        def ones(*size, device):
            if error := cards[device.index][2]:
                warnings.warn("Many\nlines", stacklevel=1)
                raise torch.AcceleratorError(f"CUDA error: {error}\nFor debugging consider passing ...")
            return torch.zeros(size)

        stand_ins = SimpleNamespace(
            is_available=is_available,
            current_device=current_device,
            device_count=lambda: len(cards) * listed,
            get_device_name=lambda device: cards[device.index][0],
            get_device_capability=lambda device: cards[device.index][1],
            get_arch_list=lambda: ["sm_75", "sm_90"],
        )
        for name, stand_in in vars(stand_ins).items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        monkeypatch.setattr(torch, "ones", ones)

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(runtime, "_BFLOAT16", {})
    enabled = torch.backends.cuda.cudnn_sdp_enabled()
    yield install
    torch.backends.cuda.enable_cudnn_sdp(enabled)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("card", "options", "cause"),
    [
        (GTX_1080, {}, "built for sm_75 sm_90, cannot compute on the GTX 1080, which is sm_61 .*no kernel image"),
        (BUSY, {}, "T4.*out of memory"),
        (H100, {"driver_error": OLD_DRIVER}, "too old .*12040.*driver for CUDA 13, version 580 or later"),
        (H100, {"driver_error": OLD_DRIVER, "listed": False}, "580 or later"),
        (H100, {"driver_error": FORKED}, "'spawn'"),
    ],
)
def test_an_unusable_gpu_leaves_the_default_on_the_cpu_and_is_refused_by_name(install, caplog, card, options, cause):
    install(card, **options)
    assert chosen_device(None) == torch.device("cpu")
    with pytest.raises(InputError, match=cause) as refusal:
        chosen_device("cuda")
    (line,) = caplog.messages
    assert line == f"Running on the CPU, because {str(refusal.value).partition(', but ')[2]}" and "\n" not in line


def test_without_a_gpu_the_default_is_the_cpu_in_silence(install, caplog, monkeypatch):
    install()
    assert chosen_device(None) == torch.device("cpu") and not caplog.messages
    with pytest.raises(InputError, match="no NVIDIA driver"):
        chosen_device("cuda")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.raises(InputError, match="built without CUDA"):
        chosen_device("cuda:0")


def test_a_working_gpu_is_the_default_without_cudnns_attention(install, caplog):
    install(H100, GTX_1080)
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert chosen_device(None) == chosen_device("cuda") == torch.device("cuda:0") and not caplog.messages
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("name", "message"),
    [("cuda:1", "GTX 1080"), ("cuda:2", "sees 2 GPUs"), ("gpu", "Unknown"), (1.5, "Unknown"), ("mps", "not supported")],
)
def test_a_bad_device_is_refused(install, name, message):
    install(H100, GTX_1080)
    with pytest.raises(InputError, match=message):
        chosen_device(name)


@pytest.mark.parametrize("cards", [(H100, BUSY), (BUSY, H100)])
def test_each_card_has_its_own_precision(install, cards):
    install(*cards)
    assert [has_bfloat16(torch.device("cuda", index)) for index in (0, 1)] == [card is H100 for card in cards]


def in_a_fork(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(60)


INHERITED = {}


def generated(seed):
    from rog_models.geometry.furniture import block

    return INHERITED["rog"].generate(block((0.4, 0.3, 0.3 + seed / 10)), "lift it", seed=seed).joint_positions


def test_a_forked_process_generates_after_its_parent_has_used_threads(rog, monkeypatch):
    monkeypatch.setitem(INHERITED, "rog", rog)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        generated(0)
        forked = in_a_fork(generated, 1)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    with runtime.single_threaded():
        assert (forked == generated(1)).all()


def is_free_and_finished():
    return INHERITED["lock"].acquire(blocking=False), INHERITED["finished"].is_set()


def test_a_fork_waits_for_a_request_on_another_thread(monkeypatch):
    lock, started, finished = request_lock(), threading.Event(), threading.Event()
    monkeypatch.setitem(INHERITED, "lock", lock)
    monkeypatch.setitem(INHERITED, "finished", finished)

    def request():
        with lock:
            started.set()
            finished.wait(0.3)
            finished.set()

    (thread := threading.Thread(target=request)).start()
    started.wait()
    assert in_a_fork(is_free_and_finished) == (True, True)
    thread.join()


def test_releasing_memory_frees_cached_models_before_it_empties_the_gpus_cache(monkeypatch):
    monkeypatch.setattr(runtime, "_CACHE_CLEARERS", [])
    load = cached_until_released(lambda: torch.nn.Identity())
    model, seen = weakref.ref(load()), []
    load().cycle = [load()]
    gc.collect()
    assert model() is load()
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: seen.append(model()))
    release_memory()
    assert seen == [None]
