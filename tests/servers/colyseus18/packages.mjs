import { schema as build, t } from '@colyseus/schema';

export { Room, Server } from '@colyseus/core';
export { ArraySchema, Encoder, Reflection, StateView } from '@colyseus/schema';
export { WebSocketTransport } from '@colyseus/ws-transport';

// The rooms declare their fields as earlier versions do, and this version takes only builders.
function builder(type) {
  if (typeof type === 'string') return t[type]().optional();
  if (typeof type === 'function') return t.ref(type);
  if (Array.isArray(type)) return t.array(type[0]);
  const { view, quantized, ...rest } = type;
  const [[kind, item] = []] = Object.entries(rest);
  const field = quantized ? t.quantized(quantized) : kind === 'type' ? builder(item) : t[kind](item);
  return view ? field.view(view === true ? undefined : view) : field;
}

const builders = (fields) => Object.fromEntries(Object.entries(fields).map(([name, type]) => [name, builder(type)]));

export function schema(fields) {
  const made = build(builders(fields));
  return Object.assign(made, { extends: (more) => made.extend(builders(more)) });
}
