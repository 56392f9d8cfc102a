"""Drives an agent: a small program, one in each language, that uses its package as it is told on stdin.

An agent is started with the broker's address and its node's name, and says `ready -` once it has made the node.
Each command and each answer is one line of UTF-8, with tabs between its words; the second word names the task.
No command but `block` holds up the next. At the end of its input the agent returns from main WITHOUT closing anything.

  cache NAME ENTITY [OPTION=VALUE]...   `ready NAME`, once it is fresh or 5 s have passed. The options are depends_on
                                        (with commas), max_entries, max_bytes, max_loads, ttl_ms and verify (a share).
  get ID CACHE KEY                      a blocking read on a thread that does not keep the process alive; in Node.js, aget
  aget ID CACHE KEY                     an async read
  get_many ID CACHE KEY...              and aget_many, likewise
  peek ID CACHE KEY
      Each read ends with `value ID VALUE...`, where an empty word is an absent key; or with `error ID TEXT`.
      TEXT is that of the loader's own exception, if that very type arrived, and else `code:NAME` with our code.
      When its loader is called, it says `loading ID KEY...`, and obeys these in order:
    depend ID ENTITY KEY
    dont_store ID
    bytes ID COUNT
    nest ID INNER CACHE KEY             the loader itself reads that cache, as the task INNER, in its own manner
                                        (blocking or async) and in the way that the package's page teaches
    return ID VALUE...                  one for each key that it named; in a batch, an empty word leaves the key out
    throw ID TEXT
  cancel ID                             gives up an async read in the language's usual way: `cancelled ID`
  stats ID CACHE                        `stats ID hits misses bypasses evictions entries bytes verified unannounced`
  invalidate ID CACHE KEY               `receipt ID STATE APPLIED STRAGGLERS CODE` when it is final, with a count of
  sync ID ENTITY                        stragglers and the code's name, such as `receipt 7 settled 2 0 none`
  listen ID ENTITY FAILURES             `ready ID` once it is fresh, then `event ID ACTION KEY` and `reset ID` as the
                                        listener begins; it throws from its first FAILURES events
  block ID MILLISECONDS                 `blocking ID`, holds the GIL, the event loop or else this thread, `unblocked ID`
  close ID                              closes the node: `closed ID`

Any command that throws ends with `error ID code:NAME`. Each warning or error that the package logs becomes
`diagnostic - CODE`. WIPECAST_AGENT_KEYS, if set, is `SECRET_KEY_FILE:BROKER_KEY_FILE`. The address may be a list.
"""
