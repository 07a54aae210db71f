// Which words two texts share, by their longest common subsequence.
const MOST_PAIRS = 3e7;

function wordsOf(text) {
  return text.match(/[\p{L}\p{M}\p{N}]+\s*|[^]\s*/gu) ?? [];
}

// Each text as stretches of [text, whether the other lacks it].
function differences(before, after) {
  const words = [before, after].map(wordsOf);
  const codes = new Map();
  const code = (word) => codes.get((word = word.trim().toLowerCase())) ?? codes.set(word, codes.size).size - 1;
  const [a, b] = words.map((it) => it.map(code));
  const changed = [a, b].map((it) => it.map(() => true));
  const share = (i, j) => (changed[0][i] = changed[1][j] = false);
  let [start, n, m] = [0, a.length, b.length];
  while (start < n && start < m && a[start] === b[start]) share(start, start++);
  while (n > start && m > start && a[n - 1] === b[m - 1]) share(--n, --m);
  const width = m - start + 1;
  if ((n - start) * width <= MOST_PAIRS) {
    const longest = new Uint16Array((n - start + 1) * width);
    const at = (i, j) => (i - start) * width + j - start;
    for (let i = n - 1; i >= start; i--)
      for (let j = m - 1; j >= start; j--)
        longest[at(i, j)] =
          a[i] === b[j] ? longest[at(i + 1, j + 1)] + 1 : Math.max(longest[at(i + 1, j)], longest[at(i, j + 1)]);
    for (let [i, j] = [start, start]; i < n && j < m; ) {
      if (a[i] === b[j]) share(i++, j++);
      else if (longest[at(i + 1, j)] >= longest[at(i, j + 1)]) i++;
      else j++;
    }
  }
  return words.map((own, side) => {
    const stretches = [];
    own.forEach((word, i) => {
      if (stretches.at(-1)?.[1] === changed[side][i]) stretches.at(-1)[0] += word;
      else stretches.push([word, changed[side][i]]);
    });
    return stretches;
  });
}
