// Firefox's engine as a filter: each line of input is a JSON list of sentences, and is answered by their translations.
// Arguments: the folder of the npm package, the gemm-precision, the max-length-factor, the model and its vocabularies.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const vm = require("node:vm");

const [home, precision, lengthFactor, modelFile, ...vocabularyFiles] = process.argv.slice(2);
const worker = path.join(home, "worker", "bergamot-translator-worker");

// The module imports its int8 products from the browser, and exports portable ones for a host that has none.
function instantiateWasm(imports, accept) {
  const compiled = new WebAssembly.Module(fs.readFileSync(`${worker}.wasm`));
  const products = {};
  for (const { module, name } of WebAssembly.Module.imports(compiled)) {
    const portable = `${name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())}Fallback`;
    if (module === "wasm_gemm") products[name] = (...values) => Module.asm[portable](...values);
  }
  WebAssembly.instantiate(compiled, { ...imports, wasm_gemm: products }).then(accept);
  return {};
}

function aligned(bytes, alignment) {
  const memory = new Module.AlignedMemory(bytes.length, alignment);
  memory.getByteArrayView().set(bytes);
  return memory;
}

async function onRuntimeInitialized() {
  const settings = `
beam-size: 1
gemm-precision: ${precision}
max-length-factor: ${lengthFactor}
max-length-break: 128
mini-batch-words: 1024
workspace: 128
ssplit-mode: sentence
skip-cost: true
check-bytearray: false
quiet: true
quiet-translation: true
`;
  const vocabularies = new Module.AlignedMemoryList();
  for (const file of new Set(vocabularyFiles)) vocabularies.push_back(aligned(fs.readFileSync(file), 64));
  const weights = aligned(fs.readFileSync(modelFile), 256);
  const model = new Module.TranslationModel(settings, weights, aligned([], 64), vocabularies, null);
  const service = new Module.BlockingService({ cacheSize: 0 });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const sentences = JSON.parse(line);
    const [texts, options] = [new Module.VectorString(), new Module.VectorResponseOptions()];
    for (const sentence of sentences) {
      texts.push_back(sentence);
      options.push_back({ alignment: false, html: false, qualityScores: false });
    }
    const responses = service.translate(model, texts, options);
    console.log(JSON.stringify(sentences.map((_, index) => responses.get(index).getTranslatedText())));
  }
}

globalThis.Module = { instantiateWasm, onRuntimeInitialized, print: console.error };
vm.runInThisContext(fs.readFileSync(`${worker}.js`, "utf8"));
