// Writes the inputs of add.c, and their sums, into the working directory.
import { writeFileSync } from 'node:fs';

const COUNT = 1024;
const x = Float32Array.from({ length: COUNT }, (_, index) => Math.sin(index));
const y = Float32Array.from({ length: COUNT }, (_, index) => index / 8);
const golden = x.map((value, index) => value + y[index]);

writeFileSync('x.bin', x);
writeFileSync('y.bin', y);
writeFileSync('golden.bin', golden);
