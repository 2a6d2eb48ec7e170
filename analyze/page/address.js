/* Keeps the selection in the address, as #SECTION&KEY=VALUE&..., and in the browser's history. */
/* global byId, selection */
/* exported Address */

/* The state of each entry in the history that was written here. */
const WRITTEN = "runprof";

function parseFragment(fragment) {
  const parts = fragment.slice(1).split("&");
  const section = parts[0].includes("=") ? "" : parts.shift();
  return { section, texts: Object.fromEntries(new URLSearchParams(parts.join("&"))) };
}

function goToSection(id) {
  const section = id && byId(id);
  if (!section) return;
  const folded = section.closest("details");
  if (folded) folded.open = true;
  if (section.tabIndex < 0) section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

class Address {
  /* `admit` takes the address's texts by key, and selects what of them makes sense. */
  constructor(admit) {
    Object.assign(this, { admit, stepIsDue: false, typingIn: null, keyIsHeld: false });
    /* After a reload, the browser itself scrolls to where the reader was. */
    if (history.state !== WRITTEN) addEventListener("load", () => goToSection(this.section));
    this.read();
    selection.follow(null, () => this.write());
    for (const type of ["pointerdown", "click", "change", "keydown"])
      addEventListener(type, (event) => this.noteGesture(event), { capture: true });
    addEventListener("keyup", () => {
      if (!this.keyIsHeld) return;
      this.keyIsHeld = false;
      this.write();
    });
    addEventListener("click", (event) => this.followLink(event));
    addEventListener("popstate", () => this.arrive());
  }

  read() {
    const { section, texts } = parseFragment(location.hash);
    this.section = section;
    this.admit(texts);
  }

  write() {
    /* Browsers allow only some ten changes of the address a second. */
    if (this.keyIsHeld) return;
    const values = new URLSearchParams([...selection.values]);
    values.sort();
    const fragment = [this.section, values.toString()].filter(Boolean).join("&");
    if (fragment === location.hash.slice(1) && history.state === WRITTEN) return;
    const address = location.href.split("#")[0] + (fragment && `#${fragment}`);
    try {
      if (this.stepIsDue) history.pushState(WRITTEN, "", address);
      else history.replaceState(WRITTEN, "", address);
    } catch (error) {
      /* A viewer that shows attachments in a sandbox may forbid it. */
      if (error.name !== "SecurityError") throw error;
    }
    this.stepIsDue = false;
  }

  /* Back undoes one gesture, or one run of keys in one place. The address names the section in
   * which the reader last acted, so that whoever is sent it starts there. */
  noteGesture(event) {
    const isTyping = event.type === "keydown" && !["Enter", "Escape"].includes(event.key);
    if (!isTyping || event.target !== this.typingIn) this.stepIsDue = true;
    this.typingIn = isTyping ? event.target : null;
    this.keyIsHeld = isTyping && event.repeat;
    this.section = event.target.closest?.("section[id]")?.id ?? this.section;
  }

  /* A link to a section keeps the selection. */
  followLink(event) {
    const link = event.target.closest?.("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const { section, texts } = parseFragment(link.getAttribute("href"));
    this.section = section;
    if (Object.keys(texts).length) this.admit(texts);
    this.write();
    if (!event.defaultPrevented) goToSection(section);
    event.preventDefault();
  }

  /* By Back or Forward, or at an address that was typed. */
  arrive() {
    const isNew = history.state !== WRITTEN;
    const { section, texts } = parseFragment(location.hash);
    Object.assign(this, { stepIsDue: false, typingIn: null, keyIsHeld: false });
    if (isNew && section && !Object.keys(texts).length) this.section = section;
    else this.read();
    this.write();
    if (isNew) goToSection(section);
  }
}
