"""Records and buffers that Python fills and kernels read, as plain pointers.

A kernel takes a few named records instead of dozens of arrays. There is no reference counting and no bounds
check; Python owns the memory, and a record keeps alive whatever was put into it.

    class Chain(Record):
        steps: int
        weights: Reals
        graphs: Many[Graph]

    chain = Chain(steps=3, weights=np.ones(5), graphs=[graph])
"""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias, TypeVar, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

T = TypeVar("T")
_WORD, _BYTES = ir.IntType(64), ir.IntType(8).as_pointer()


class _BufferType(types.Type):
    """A pointer to numbers. Whole numbers widen to 64 bits when read, so kernels never mix widths."""

    def __init__(self, stored: Any) -> None:
        self.stored = stored
        self.item = stored if stored in (types.float64, types.uint64) else types.int64
        super().__init__(f"Buffer_{stored}")


class _RecordType(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


class _ListType(_RecordType, types.IterableType):
    """A record whose first fields are `items` and `size`, so that it has `len`, `[]` and `for`."""

    @property
    def iterator_type(self) -> Any:
        return _CursorType(self)


class _TableType(types.Type):
    """Records side by side (`stride` bytes apart), or pointers to records (`stride` 0)."""

    def __init__(self, item: Any, stride: int) -> None:
        self.item, self.stride = item, stride
        super().__init__(f"Table_{item}_{stride}")


class _CursorType(types.SimpleIteratorType):
    def __init__(self, over: Any) -> None:
        self.items = _FIELDS[over.name]["items"][1]
        super().__init__(f"Cursor_{over}", self.items.item)


_FIELDS: dict[str, dict[str, tuple[int, Any]]] = {}  # record name -> field -> (word offset, type)

if TYPE_CHECKING:
    Reals: TypeAlias = Any
    Ints: TypeAlias = Any
    Longs: TypeAlias = Any
    Flags: TypeAlias = Any
    Words: TypeAlias = Any
else:
    Reals, Ints, Longs, Flags, Words = map(
        _BufferType, (types.float64, types.int32, types.int64, types.uint8, types.uint64)
    )


class Many(list[T]):
    """The annotation for a field that holds a list of records."""


class Table(Generic[T]):
    """The annotation for records stored side by side; the field takes an array with a row of words each."""

    def __getitem__(self, index: int) -> T:
        raise NotImplementedError("only kernels index a table")


def numba_type(hint: Any) -> Any:
    """The compiled type for an annotation."""
    if get_origin(hint) is Table:
        (record,) = get_args(hint)
        return _TableType(record._numba_type_, 8 * len(record._fields))
    if get_origin(hint) is Many:
        item = numba_type(get_args(hint)[0])
        _FIELDS[f"Many_{item}"] = {"items": (0, _TableType(item, 0)), "size": (1, types.int64)}
        return _ListType(f"Many_{item}")
    scalars = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}
    return scalars[hint] if hint in scalars else getattr(hint, "_numba_type_", hint)


class Record:
    """Base of the records. Every field is one 8-byte word, and is zero or null until it is set."""

    _fields: ClassVar[dict[str, tuple[int, Any]]]
    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        name = f"{cls.__module__}.{cls.__qualname__}"
        hints = cls.__annotations__
        cls._fields = _FIELDS[name] = {key: (k, numba_type(hints[key])) for k, key in enumerate(hints)}
        cls._numba_type_ = (_ListType if list(hints)[:2] == ["items", "size"] else _RecordType)(name)

    def __init__(self, **fields: Any) -> None:
        words = np.zeros(len(self._fields), np.int64)
        vars(self).update(_words=words, _address=words.ctypes.data)
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        offset, kind = self._fields[name]
        if isinstance(kind, types.Number | types.Boolean):
            self._words.view(np.float64 if kind is types.float64 else np.int64)[offset] = value
            return
        if value is None:
            address = 0
        elif isinstance(value, Record):
            address = value._address
        elif isinstance(kind, _ListType):
            block = np.array([0, len(value), *(item._address for item in value)], np.int64)
            address, value = block.ctypes.data, list(value)
            block[0] = address + 16
            vars(self)[f"_{name}_block"] = block
        else:
            value = np.ascontiguousarray(value, str(getattr(kind, "stored", "int64")))
            address = value.ctypes.data
        self._words[offset] = address
        vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        offset, kind = self._fields[name]
        if kind is types.float64:
            return float(self._words.view(np.float64)[offset])
        return int(self._words[offset]) if isinstance(kind, types.Integer | types.Boolean) else None

    def __reduce__(self) -> Any:
        raise TypeError("A record holds addresses of this process; send the data that it was built from.")

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[Any]: ...
        def __getitem__(self, index: int) -> Any: ...
        def __setitem__(self, index: int, value: Any) -> None: ...


for _kind in (_BufferType, _RecordType, _ListType, _TableType):
    register_model(_kind)(models.OpaqueModel)


@register_model(_CursorType)
class _CursorModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("items", kind.items), ("size", types.int64), ("at", types.EphemeralPointer(types.int64))]
        super().__init__(manager, kind, members)


@unbox(_RecordType)
def _unbox(_: Any, instance: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(instance, "_address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


def tag(builder: Any, access: Any, region: str) -> Any:
    """Tell LLVM that differently named regions never overlap, so that it keeps fields in registers."""
    module, zero = builder.module, _WORD(0)
    node = module.add_metadata([region, module.add_metadata(["tiewave"]), zero])
    access.set_metadata("tbaa", module.add_metadata([node, node, zero]))
    return access


def _cell(builder: Any, base: Any, stored: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(base, stored.as_pointer()), [index], inbounds=True)


def _field(context: Any, builder: Any, kind: Any, record: Any, name: str) -> tuple[Any, Any, Any]:
    offset, declared = _FIELDS[kind.name][name]
    stored = types.int64 if declared is types.boolean else declared
    return _cell(builder, record, context.get_value_type(stored), _WORD(offset)), stored, declared


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = _RecordType

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return _FIELDS[kind.name].get(name, (0, None))[1]


@lower_getattr_generic(_RecordType)
def _read_field(context: Any, builder: Any, kind: Any, record: Any, name: str) -> Any:
    cell, stored, declared = _field(context, builder, kind, record, name)
    return context.cast(builder, tag(builder, builder.load(cell), f"{kind}.{name}"), stored, declared)


@lower_setattr_generic(_RecordType)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    cell, stored, _ = _field(context, builder, kind, values[0], name)
    tag(builder, builder.store(context.cast(builder, values[1], given, stored), cell), f"{kind}.{name}")


def _items_type(kind: Any) -> Any:
    if isinstance(kind, _ListType):
        return _FIELDS[kind.name]["items"][1]
    return kind if isinstance(kind, _BufferType | _TableType) else None


def _items(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    listed = isinstance(kind, _ListType)
    return _items_type(kind), _read_field(context, builder, kind, value, "items") if listed else value


def _read_item(context: Any, builder: Any, kind: Any, base: Any, index: Any) -> Any:
    if getattr(kind, "stride", 0):
        return builder.gep(base, [builder.mul(index, _WORD(kind.stride))], inbounds=True)
    stored = getattr(kind, "stored", kind.item)
    value = builder.load(_cell(builder, base, context.get_value_type(stored), index))
    return context.cast(builder, tag(builder, value, kind.name), stored, kind.item)


def _typing(function: Any, rule: Any) -> None:
    def generic(_: Any, arguments: Any, __: Any) -> Any:
        items = _items_type(arguments[0])
        return None if items is None else rule(arguments[0], items)

    infer_global(function)(type(f"Typing_{function.__name__}", (AbstractTemplate,), {"generic": generic}))


_typing(operator.getitem, lambda kind, items: items.item(kind, types.int64))
_typing(operator.setitem, lambda kind, items: types.none(kind, types.int64, items.item))
_typing(len, lambda kind, _: types.int64(kind) if isinstance(kind, _ListType) else None)
_typing(operator.add, lambda kind, _: kind(kind, types.int64) if isinstance(kind, _BufferType) else None)


@lower_builtin(operator.getitem, _BufferType, types.Integer)
@lower_builtin(operator.getitem, _TableType, types.Integer)
@lower_builtin(operator.getitem, _ListType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _read_item(context, builder, *_items(context, builder, signature.args[0], values[0]), values[1])


@lower_builtin(operator.setitem, _BufferType, types.Integer, types.Number)
@lower_builtin(operator.setitem, _ListType, types.Integer, types.Number)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, base = _items(context, builder, signature.args[0], values[0])
    cell = _cell(builder, base, context.get_value_type(kind.stored), values[1])
    tag(builder, builder.store(context.cast(builder, values[2], kind.item, kind.stored), cell), kind.name)
    return context.get_dummy_value()


@lower_builtin(operator.add, _BufferType, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored = context.get_value_type(signature.args[0].stored)
    return builder.bitcast(_cell(builder, values[0], stored, values[1]), _BYTES)


@lower_builtin(len, _ListType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _read_field(context, builder, signature.args[0], values[0], "size")


@lower_builtin("getiter", _ListType)
def _begin(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cursor = context.make_helper(builder, signature.return_type)
    cursor.items = _read_field(context, builder, signature.args[0], values[0], "items")
    cursor.size = _length(context, builder, signature, values)
    cursor.at = cgutils.alloca_once_value(builder, _WORD(0))
    return cursor._getvalue()


@lower_builtin("iternext", _CursorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    cursor = context.make_helper(builder, signature.args[0], values[0])
    at = builder.load(cursor.at)
    more = builder.icmp_signed("<", at, cursor.size)
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(_read_item(context, builder, signature.args[0].items, cursor.items, at))
        # Lists are short, so unrolling would only add branches to mispredict: hide the index from LLVM.
        opaque = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [builder.add(at, _WORD(1))], False)
        opaque.attributes.add("readnone")
        builder.store(opaque, cursor.at)
