// A step's sounds arrive as one file and play as one buffer, so its gaps are exact.
import { download } from "./server.js";

export class Player {
  #loaded = new Map();

  constructor(rate) {
    // Otherwise an iPhone's silent switch mutes Web Audio.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    // At the stimuli's own rate, decoding resamples nothing.
    this.context = new AudioContext({ sampleRate: rate, latencyHint: "playback" });
    for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => this.context.resume(), true);
  }

  load(path) {
    if (!this.#loaded.has(path)) {
      this.#loaded.set(path, download(path).then((file) => this.context.decodeAudioData(file)));
    }
    return this.#loaded.get(path);
  }

  keep(paths) {
    for (const path of this.#loaded.keys()) if (!paths.includes(path)) this.#loaded.delete(path);
    // One after the other, so that the nearer has the whole line. A fault shows when its step is due.
    paths.reduce((before, path) => before.then(() => this.load(path)), Promise.resolve()).catch(() => {});
  }

  // Resolves once the last sample has left the output, or `signal` has stopped it.
  play(buffer, signal, lead_s = 0, follow = () => {}) {
    const { context } = this;
    const source = new AudioBufferSourceNode(context, { buffer });
    // On a sample, or the browser would interpolate.
    const start = Math.ceil((context.currentTime + lead_s) * context.sampleRate) / context.sampleRate;
    const latency = () => context.baseLatency + (context.outputLatency || 0);
    const timer = setInterval(() => follow(context.currentTime - start - latency()), 30);
    source.connect(context.destination);
    source.start(start);
    return new Promise((done) => {
      source.onended = () => setTimeout(done, latency() * 1000);
      signal.addEventListener("abort", done);
    }).then(() => {
      clearInterval(timer);
      source.stop();
      source.disconnect();
    });
  }
}
