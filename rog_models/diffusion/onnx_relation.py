"""The relation model in ONNX Runtime."""

import copy
import logging
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.relation import RelationModel
from rog_models.errors import InputError

_INPUTS = ["field", "step", *Conditions._fields]
_TYPES = {torch.float32: np.float32, torch.int64: np.int64}


class OnnxRelation:
    """Called like `RelationModel`, for any batch and length. Tensors are bound where they are, not copied."""

    def __init__(self, relation: RelationModel, device: torch.device) -> None:
        try:
            import onnxruntime
            import onnxscript  # noqa: F401
        except ImportError as error:
            extra = "onnx-gpu" if device.type == "cuda" else "onnx"
            raise InputError(f"relation_backend='onnx' needs the {extra} extra: pip install '.[{extra}]'") from error
        self._device = device.type, device.index or 0
        provider = "CUDAExecutionProvider" if device.type == "cuda" else "CPUExecutionProvider"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores next.
        self._session = onnxruntime.InferenceSession(
            exported(relation), options, [(provider, {"device_id": device.index or 0} if device.type == "cuda" else {})]
        )
        if provider not in self._session.get_providers():  # ONNX Runtime falls back to the CPU without an error.
            raise InputError(
                f"ONNX Runtime is not using CUDA; it has {', '.join(self._session.get_providers())}. "
                "Install the onnx-gpu extra in place of onnx, or use device='cpu'."
            )

    def __call__(self, field: Tensor, step: Tensor, conditions: Conditions) -> Tensor:
        tensors = {name: t.contiguous() for name, t in zip(_INPUTS, (field, step, *conditions), strict=True)}
        clean, binding = torch.empty_like(tensors["field"]), self._session.io_binding()
        for name in (wanted.name for wanted in self._session.get_inputs()):
            tensor = tensors[name]
            binding.bind_input(name, *self._device, _TYPES[tensor.dtype], tuple(tensor.shape), tensor.data_ptr())
        binding.bind_output("clean", *self._device, np.float32, tuple(clean.shape), clean.data_ptr())
        if field.is_cuda:
            torch.cuda.synchronize(field.device)  # ONNX Runtime has a stream of its own.
        self._session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return clean


def exported(relation: RelationModel) -> bytes:
    """The ONNX model, with a dynamic batch and length."""
    batch, length = torch.export.Dim("batch"), torch.export.Dim("length")
    example = torch.zeros(2, 10, 24, 24), torch.zeros(2, dtype=torch.int64), *Conditions.blank(2, 10)
    shapes = [{0: batch, 1: length} if name in ("field", "plan") else {0: batch} for name in _INPUTS]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Flat(copy.deepcopy(relation).cpu()).eval(),
            example,
            input_names=_INPUTS,
            output_names=["clean"],
            dynamic_shapes=(tuple(shapes),),
            verbose=False,
        )
    assert program is not None
    return program.model_proto.SerializeToString()


class _Flat(nn.Module):
    def __init__(self, relation: RelationModel) -> None:
        super().__init__()
        self.relation = relation

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.relation(inputs[0], inputs[1], Conditions(*inputs[2:]))
