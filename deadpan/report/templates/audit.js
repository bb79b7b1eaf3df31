"use strict";
const LEFT = 26, HEIGHT = 190;
// Later drawings wait until they are scrolled to, so that a large study opens quickly.
let drawnAtOnce = 150;

function extent(values) {
  return values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
}

function sharedScales(drawings) {
  const notes = drawings.flatMap(d => d.notes);
  // A lone fermata or rushed beat must not flatten every other curve.
  const tempi = drawings.flatMap(d => d.tempo.map(beat => beat[2])).sort((a, b) => a - b);
  const spare = Math.floor(tempi.length / 200);
  return {
    ms: extent([...notes, ...drawings.flatMap(d => d.pedal)].map(span => span[1]))[1],
    pitch: extent(notes.map(note => note[2])),
    velocity: extent(notes.map(note => note[3])),
    tempo: [tempi[spare], tempi[tempi.length - 1 - spare]],
  };
}

function draw(canvas) {
  const { drawing, scales } = canvas, width = canvas.clientWidth;
  canvas.width = width * devicePixelRatio;
  canvas.height = HEIGHT * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "9px system-ui, sans-serif";
  const x = ms => LEFT + (width - LEFT) * ms / scales.ms;
  const share = (v, [low, high]) => high > low ? Math.min(Math.max((v - low) / (high - low), 0), 1) : 0.5;

  function panel(top, height, range, label) {
    pen.strokeStyle = "#d8dde5";
    pen.strokeRect(LEFT - 0.5, top + 0.5, width - LEFT, height);
    pen.fillStyle = "#566070";
    [range[1], label, range[0]].forEach((text, i) => pen.fillText(text, 0, top + 8 + i * (height - 9) / 2));
    return v => top + 3 + (height - 6) * (1 - share(v, range));
  }

  const pitchY = panel(0, 90, scales.pitch, "pitch");
  const tempoY = panel(94, 45, scales.tempo, "bpm");
  const velocityY = panel(143, 45, scales.velocity, "vel.");
  pen.fillStyle = "#f6efdd";
  for (const [down, up] of drawing.pedal) pen.fillRect(x(down), 1, Math.max(x(up) - x(down) - 0.5, 0.5), 89);
  for (const [on, off, pitch, velocity] of drawing.notes) {
    pen.fillStyle = `hsl(206 75% ${68 - 52 * share(velocity, scales.velocity)}%)`;
    pen.fillRect(x(on), pitchY(pitch) - 1, Math.max(x(off) - x(on), 1), 2);
    pen.fillRect(x(on) - 0.9, velocityY(velocity) - 0.9, 1.8, 1.8);
  }
  pen.strokeStyle = "#c2571a";
  pen.beginPath();
  for (const [from, to, bpm] of drawing.tempo) {
    pen.lineTo(x(from), tempoY(bpm));
    pen.lineTo(x(to), tempoY(bpm));
  }
  pen.stroke();
  const audio = canvas.nextElementSibling;
  pen.fillStyle = "#1d2430";
  if (!audio.paused) pen.fillRect(x(1000 * audio.currentTime), 0, 1, HEIGHT);
}

addEventListener("DOMContentLoaded", () => {
  const inView = new IntersectionObserver(
    entries => entries.forEach(entry => entry.isIntersecting && draw(entry.target)),
    { rootMargin: "600px" },
  );
  for (const table of document.querySelectorAll(".stimuli")) {
    const canvases = [...table.querySelectorAll("canvas")];
    const scales = sharedScales(canvases.map(canvas => canvas.drawing = JSON.parse(canvas.dataset.drawing)));
    for (const canvas of canvases) {
      const audio = canvas.nextElementSibling;
      const follow = () => { draw(canvas); if (!audio.paused) requestAnimationFrame(follow); };
      canvas.scales = scales;
      if (drawnAtOnce-- > 0) draw(canvas); else inView.observe(canvas);
      audio.addEventListener("play", follow);
      canvas.addEventListener("click", event => {
        audio.currentTime = Math.max(event.offsetX - LEFT, 0) / (canvas.clientWidth - LEFT) * scales.ms / 1000;
        audio.play();
      });
    }
  }
});
