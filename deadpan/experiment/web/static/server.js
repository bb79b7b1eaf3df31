// Requests. Each may be repeated safely, so each is tried until it gets through.
import { sleep, warn } from "./dom.js";

export class Refusal extends Error {
  constructor({ reason, message }) {
    super(message);
    this.reason = reason;
  }
}

export const randomCode = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");

export const link = { token: "", tab: randomCode(), offline: "Waiting for the connection." };

async function request(path, options, limit_s, read, tab = link.tab) {
  const headers = { Authorization: `Bearer ${link.token}`, "X-Tab": tab, "Content-Type": "application/json" };
  for (let tries = 0; ; tries++) {
    try {
      const reply = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(limit_s * 1000) });
      if (reply.status < 500 && ![408, 425, 429].includes(reply.status)) {
        if (!reply.ok) throw new Refusal(await reply.json().catch(() => ({})));
        const result = await read(reply);
        if (tries) warn("");
        return result;
      }
    } catch (error) {
      if (error instanceof Refusal) {
        warn("");
        throw error;
      }
    }
    if (tries) warn(link.offline);
    await sleep(Math.min(0.2 * 2 ** tries, 4) * (0.5 + Math.random()));
  }
}

export const get = (path) => request(path, {}, 20, (reply) => reply.json());
export const download = (path) => request(path, {}, 300, (reply) => reply.arrayBuffer());
export const post = (path, body, tab) =>
  request(path, { method: "POST", body: JSON.stringify(body), keepalive: true }, 20, (reply) => reply.json(), tab);
