"use strict";

/** A reviewer's marks: those that the page came with, and those that this browser has kept. */
class Marks {
  constructor(saved) {
    this.report = saved.report;
    this.marks = {};
    this.key = `uav_detector review ${saved.report}`;
    this.merge(saved.marks);
    this.recall();
  }

  /** Of two marks for one alert, the later holds. */
  merge(marks) {
    for (const [number, mark] of Object.entries(marks)) {
      if (!(this.marks[number]?.at >= mark.at)) this.marks[number] = mark;
    }
  }

  recall() {
    try {
      this.merge(JSON.parse(localStorage.getItem(this.key)) ?? {});
    } catch {
      // Some browsers give a file no storage. Leaving with unsaved marks is warned of either way.
    }
  }

  of(number) {
    return this.marks[number]?.review ?? "";
  }

  set(number, review) {
    this.recall(); // another tab's
    // A mark that another reviewer's fast clock dated must still give way.
    const after = (Date.parse(this.marks[number]?.at) || 0) + 1;
    this.marks[number] = { review, at: new Date(Math.max(Date.now(), after)).toISOString() };
    this.unsaved = true;
    try {
      localStorage.setItem(this.key, JSON.stringify(this.marks));
    } catch {
      // As in `recall`.
    }
  }

  toJSON() {
    return { report: this.report, marks: this.marks };
  }
}
