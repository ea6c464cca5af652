// Lays a tree of checkpoints out in lanes, one row for each checkpoint.

/**
 * Takes `{ id, parent }` newest first. Gives each its `lane`, the lanes that end in it (`joins`),
 * those that pass it by (`passes`), and whether its own lane goes on (`continues`).
 */
export function lanes(checkpoints) {
  // The checkpoint that each lane leads down to.
  const awaited = [];
  return checkpoints.map(({ id, parent }) => {
    const where = (test) => awaited.flatMap((each, lane) => (test(each) ? [lane] : []));
    const joins = where((each) => each === id);
    const passes = where((each) => each !== null && each !== id);
    const lane = joins[0] ?? where((each) => each === null)[0] ?? awaited.length;
    for (const joined of joins) awaited[joined] = null;
    awaited[lane] = parent;
    return { lane, joins, passes, continues: parent !== null };
  });
}
