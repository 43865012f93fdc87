// Calls a model that was compiled for wasm32 with embedded weights, one input and one output.
// Usage: node infer.mjs MODEL.wasm NAME X1,X2,... OUTPUT_SIZE
import { readFileSync } from "node:fs";

const [path, name, values, outputSize] = process.argv.slice(2);
const { exports: model } = (await WebAssembly.instantiate(readFileSync(path))).instance;

// The module has no allocator, so each buffer gets pages of its own.
const PAGE = 65536;
const allocate = (bytes) => model.memory.grow(Math.ceil(bytes / PAGE)) * PAGE;
const floats = (address, size) => new Float32Array(model.memory.buffer, address, size);

const sample = values.split(",").map(Number);
const workspaceBytes = model[`${name}_workspace_bytes`](1);
const [input, output, workspace] = [4 * sample.length, 4 * outputSize, workspaceBytes].map(allocate);

floats(input, sample.length).set(sample);
const weights = model[`${name}_weights`].value;
const status = model[`${name}_infer`](weights, 1, input, output, workspace, workspaceBytes, 0);
if (status !== 0) throw new Error(`the model returned the error ${status}`);
console.log(floats(output, outputSize).join(" "));
