"""A stand-in for `tensorrt`, with one real version's API, that computes on ONNX Runtime."""

from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec

import numpy as np
import onnx
import onnxruntime

from support.checked_api import call, real_enum

_TYPES = {1: "FLOAT", 2: "UINT8", 6: "INT32", 7: "INT32", 9: "BOOL", 10: "HALF"}


class FakeTensorRt:
    """`failing` names the step that should fail; `builds` keeps each network and configuration."""

    def __init__(self, api, cuda):
        self.__version__, self.__spec__ = api["version"], ModuleSpec("tensorrt", None)
        self.cuda, self.failing, self.builds = cuda, None, []
        self.spoil = lambda name, value: value
        classes = api["classes"]
        for name in ("BuilderFlag", "DataType", "MemoryPoolType", "NetworkDefinitionCreationFlag"):
            setattr(self, name, real_enum(name, classes))
        self.TacticSource = real_enum("TacticSource", classes)
        self.needs = None  # a tactic source without which builds fail
        self.ILogger = type("ILogger", (), {"Severity": real_enum("Severity", classes)})
        for made in (Builder, OnnxParser, Runtime):
            setattr(self, made.__name__, self._constructor(made, classes))

    def _constructor(self, made, classes):
        signature = classes[made.__name__]["__init__"]
        return lambda *given: call(lambda *a: made(self, *a), signature, given, classes)

    def fails(self, step, logger):
        self.cuda.require_context()
        if step == self.failing:
            logger.log(self.ILogger.Severity.INFO, "chatter")
            logger.log(self.ILogger.Severity.ERROR, f"out of memory in {step}")
        return step == self.failing


@dataclass
class Builder:
    trt: FakeTensorRt
    logger: object

    def create_builder_config(self):
        return IBuilderConfig(sum(1 << source for source in self.trt.TacticSource))

    def create_network(self, flags):
        assert flags == 1 or not self.trt.__version__.startswith("8.")
        return INetworkDefinition()

    def build_serialized_network(self, network, config):
        if self.trt.fails("build", self.logger):
            return None
        if self.trt.needs is not None and not config.tactics >> self.trt.needs & 1:
            return None
        self.trt.builds.append((network, config))
        config.timings.content += b"t"
        return memoryview(network.model.SerializeToString())


@dataclass
class ITimingCache:
    content: bytes

    def serialize(self):
        return memoryview(self.content)


@dataclass
class IBuilderConfig:
    tactics: int
    flags: set = field(default_factory=set)
    timings: object = None

    def create_timing_cache(self, content):
        return ITimingCache(content)

    def set_timing_cache(self, timings, ignore_mismatch):
        self.timings = timings
        return not timings.content.strip(b"t")

    def set_memory_pool_limit(self, pool, size):
        assert size > 0

    def get_tactic_sources(self):
        return self.tactics

    def set_tactic_sources(self, tactics):
        self.tactics = tactics
        return True

    def set_flag(self, flag):
        self.flags.add(flag.name)


class INetworkDefinition:
    def get_layer(self, index):
        return self.layers[index]


@dataclass
class ITensor:
    dtype: object


@dataclass
class ILayer:
    name: str
    kind: str
    num_inputs: int
    first_input: ITensor
    first_output: ITensor
    precision: object = None

    def get_input(self, index):
        return self.first_input

    def get_output(self, index):
        return self.first_output

    def set_output_type(self, index, dtype):
        assert dtype == self.first_output.dtype


class ParserError:
    def desc(self):
        return "unsupported node"


@dataclass
class OnnxParser:
    trt: FakeTensorRt
    network: INetworkDefinition
    logger: object
    num_errors = 1

    def get_error(self, index):
        return ParserError()

    def parse(self, content):
        model = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(content))
        graph = model.graph
        types = {
            **{w.name: w.data_type for w in graph.initializer},
            **{
                v.name: v.type.tensor_type.elem_type
                for v in (*graph.value_info, *graph.input, *graph.output)
            },
        }

        def first(names):
            return ITensor(self.trt.DataType[_TYPES[types[names[0]]]]) if names else None

        layers = [
            ILayer(n.name, n.op_type, len(n.input), first(n.input), first(n.output))
            for n in graph.node
        ]
        vars(self.network).update(model=model, layers=layers, num_layers=len(layers))
        return not self.trt.fails("parse", self.logger)


@dataclass
class Runtime:
    trt: FakeTensorRt
    logger: object

    def deserialize_cuda_engine(self, plan):
        if self.trt.fails("load", self.logger):
            self.trt.failing = None
            return None
        return ICudaEngine(self, plan)


class ICudaEngine:
    def __init__(self, runtime, plan):
        # That fusion drops the casts round a norm that is to run in FP32.
        unfused = ["LayerNormFusionL1", "LayerNormFusionL2", "LayerNormFusion"]
        self.runtime, self.session = (
            runtime,
            onnxruntime.InferenceSession(plan, disabled_optimizers=unfused),
        )
        self.inputs = {
            i.name: np.ones(i.shape, np.uint8 if "uint8" in i.type else np.float32)
            for i in self.session.get_inputs()
        }
        self.outputs = [output.name for output in self.session.get_outputs()]
        self.tensors = {
            **self.inputs,
            **dict(zip(self.outputs, self.session.run(None, self.inputs))),
        }

    def get_tensor_shape(self, name):
        return list(self.tensors[name].shape)

    def get_tensor_dtype(self, name):
        onnx_type = onnx.helper.np_dtype_to_tensor_dtype(self.tensors[name].dtype)
        return self.runtime.trt.DataType[_TYPES[onnx_type]]

    def create_execution_context(self):
        failed = self.runtime.trt.fails("context", self.runtime.logger)
        return None if failed else IExecutionContext(self, self.runtime.trt)


@dataclass
class IExecutionContext:
    engine: ICudaEngine
    trt: FakeTensorRt
    arrays: dict = field(default_factory=dict)

    def set_tensor_address(self, name, address):
        like = self.engine.tensors[name]
        self.arrays[name] = self.trt.cuda.memory[address].view(like.dtype).reshape(like.shape)
        return not self.trt.fails("bind", self.engine.runtime.logger)

    def execute_async_v3(self, stream):
        self.trt.cuda.queue.append(self._compute)
        return not self.trt.fails("run", self.engine.runtime.logger)

    def _compute(self):
        feeds = {name: self.arrays[name] for name in self.engine.inputs}
        for name, value in zip(self.engine.outputs, self.engine.session.run(None, feeds)):
            self.arrays[name][:] = self.trt.spoil(name, value)
