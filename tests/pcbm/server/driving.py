"""Driving the workbench in a browser."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

# Loading the scripts again is slow. This replaces the last page at once, so that nothing of it can satisfy a wait.
_FOLLOW = """(address) => {
  history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}"""

# Controls under 24 pixels, badges under a contrast of 4.5, and words that belong in a terminal.
_FAULTS = r"""() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(colour) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  function contrast(node) {
    const { color, backgroundColor } = getComputedStyle(node);
    const both = [color, backgroundColor].map(luminance);
    return Math.max(...both) / Math.min(...both);
  }
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  return [
    ...shown("button, .button").filter((node) => Math.min(node.offsetWidth, node.offsetHeight) < 24),
    ...shown(".badge").filter((node) => contrast(node) < 4.5),
  ].map((node) => node.outerHTML).concat(document.body.textContent.match(/\s--[a-z-]+|`.+?`|\bb'.*/g) ?? []);
}"""


def visit(page, http, name, /, **params):
    address = f"{http.base_url}/#/{name}?{urlencode(params, doseq=True)}"
    if page.url.startswith(f"{http.base_url}/#"):
        page.evaluate(_FOLLOW, address)
    else:
        page.goto(address)
    settle(page)


def settle(page):
    expect(page.locator("main .page")).to_be_attached()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert not (found := faults(page)), found


def faults(page):
    return page.evaluate(_FAULTS)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, label, value):
    page.get_by_label(label, exact=True).select_option(value)


def figure(page, name):
    return page.locator(".figure").filter(has=page.get_by_text(name, exact=True)).locator("b").first


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    settle(page)


def expect_items(scope, hits):
    tiles = scope.locator(".gallery:not(.tiny) .tile a")
    expect(tiles).to_have_count(len(hits))
    for at in (0, 1, len(hits) // 2, len(hits) - 1):
        expect(tiles.nth(at)).to_have_attribute("title", re.compile(f"^{hits[at].id}"))
