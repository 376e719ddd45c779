// One player for all the tiles, so that clips never play over each other.

import { toQuery } from "../lib/route.js";
import { button } from "./fields.js";

const audio = new Audio();
let pressed = null;

export const mediaAddress = (dataset, id) => `/v1/media${toQuery({ dataset: dataset.name, id })}`;

export function playButton(dataset, id) {
  function toggle() {
    const wasPlaying = pressed === control;
    stopPlaying();
    if (wasPlaying) return;
    pressed = control;
    control.ariaPressed = "true";
    audio.src = mediaAddress(dataset, id);
    audio.play().catch((error) => {
      if (error.name === "AbortError") return; // another clip has started
      stopPlaying();
      Object.assign(control, { disabled: true, title: "Its file has gone, or this browser cannot play it." });
    });
  }
  const control = button("", toggle, { class: "play", "aria-label": `Play ${id}`, "aria-pressed": "false" });
  return control;
}

export function stopPlaying() {
  audio.pause();
  if (!pressed) return;
  pressed.ariaPressed = "false";
  pressed.parentElement.style.removeProperty("--played");
  pressed = null;
}

audio.addEventListener("ended", stopPlaying);
audio.addEventListener("timeupdate", () => {
  if (pressed && !pressed.isConnected) stopPlaying();
  pressed?.parentElement.style.setProperty("--played", audio.currentTime / audio.duration || 0);
});
