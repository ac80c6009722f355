enum ProbeEnum { First, Second, Third };
const string ANY = "<any>";
const string THROWS = "<throws>";

// What the helpers of a form have been passed.
dyn_mixed seen;
bool agrees;

dyn_mixed withSeen(dyn_mixed values)
{
  for (int i = 1; i <= dynlen(seen); i++) values[dynlen(values) + 1] = seen[i];
  return values;
}

bool isSame(dyn_mixed actual, dyn_mixed expected)
{
  if (dynlen(actual) != dynlen(expected)) return false;
  for (int i = 1; i <= dynlen(actual); i++)
  {
    if (getType(expected[i]) == STRING_VAR && expected[i] == ANY) continue;
    if (getType(actual[i]) != getType(expected[i]) || actual[i] != expected[i]) return false;
  }
  return true;
}

void compare(dyn_mixed actual, dyn_mixed expected)
{
  if (isSame(actual, expected)) return;
  agrees = false;
  DebugN("expected", expected, "got", actual);
}

void tryForm(string label, string probe)
{
  agrees = true;
  try { callFunction(probe); }
  catch { agrees = false; }
  DebugN("vouchsafe|form|" + (agrees ? "passed|" : "failed|") + label + "|");
}

void tryRule(string name, string probe, dyn_mixed guess, dyn_mixed other)
{
  dyn_mixed actual;
  // It stands if the probe ends the script.
  if (name == "catching") DebugN("vouchsafe|rule|catching|other|");
  try { actual = callFunction(probe); }
  catch { actual = makeDynMixed(THROWS); }
  DebugN("vouchsafe|rule|" + name + (isSame(actual, guess) ? "|guess|" : isSame(actual, other) ? "|other|" : "|neither|"));
}
