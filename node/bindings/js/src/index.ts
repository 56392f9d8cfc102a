// This one CommonJS module serves `import` too, so a program that uses both has one copy of the state.
export { Broadcaster, type Options } from "./broadcaster.js";
export type { Cache, CacheOptions, CacheStats, ReadOptions } from "./cache.js";
export { type Code, WipecastError } from "./errors.js";
export type { BatchLoad, BatchLoader, Found, Load, Loader } from "./load.js";
export type { Diagnostic, Failure, Freshness } from "./reports.js";
export type { Event, Listener, Reset, Subscription } from "./subscription.js";
export type { Receipt, Straggler, Ticket } from "./ticket.js";
export type { Action, Key, WaitOptions } from "./types.js";
