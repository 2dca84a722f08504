// The server's side of each TCP framing.
const SIZES = { u16be: [2, 'BE'], u16le: [2, 'LE'], u32be: [4, 'BE'], u32le: [4, 'LE'] };

function frame(framing, bytes) {
  if (framing === 'lines') return Buffer.concat([bytes, Buffer.from('\r\n')]);
  const [width, order] = SIZES[framing] ?? [0];
  const prefix = width ? Buffer.alloc(width) : [];
  if (width) prefix[`writeUInt${order}`](bytes.length, 0, width);
  for (let rest = bytes.length; !width && (rest || !prefix.length); rest >>= 7) prefix.push((rest & 127) | (rest > 127 ? 128 : 0));
  return Buffer.concat([Buffer.from(prefix), bytes]);
}

// Returns where the first message starts and ends, and where the next starts; or nothing.
function bounds(framing, held) {
  if (framing === 'lines') return held.includes(10) && [0, held.indexOf(10), held.indexOf(10) + 1];
  const [width, order] = SIZES[framing] ?? [held.findIndex((byte) => byte < 128) + 1];
  if (!width || held.length < width) return false;
  const size = order ? held[`readUInt${order}`](0, width) : held.subarray(0, width).reduceRight((sum, byte) => sum * 128 + (byte & 127), 0);
  return held.length >= width + size && [width, width + size, width + size];
}

function split(framing, take) {
  let held = Buffer.alloc(0);
  return (chunk) => {
    held = Buffer.concat([held, chunk]);
    for (let found; (found = bounds(framing, held)); held = held.subarray(found[2])) take(held.subarray(found[0], found[1]));
  };
}

module.exports = { frame, split };
