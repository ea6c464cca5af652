// A thread's branches. Checkpoints are numbered in order, so each branch is one stretch of numbers.

/** Gives `{ number, first, last, parent }` for each branch, oldest first. */
export function branches(forks, newest) {
  const starts = [{ checkpoint: 0, parent: null }, ...forks.filter(({ checkpoint }) => checkpoint <= newest)];
  return starts.map(({ checkpoint, parent }, index) => ({
    number: index + 1,
    first: checkpoint,
    last: (starts[index + 1]?.checkpoint ?? newest + 1) - 1,
    parent,
  }));
}

export const branchOf = (all, checkpoint) => all.findLast(({ first }) => first <= checkpoint);

/** Returns a test of whether a checkpoint is on the way to the end of `branch`. */
export function leadsTo(all, branch) {
  const ends = new Map();
  for (let end = branch.last; end !== null; end = branchOf(all, end).parent)
    ends.set(branchOf(all, end), end);
  return (checkpoint) => checkpoint <= ends.get(branchOf(all, checkpoint));
}
