// One function for each kind of dependency and of value.
#uses "other"

private global dyn_string recent = makeDynString("first");
enum Mode { Off, On };

class Valve : Device
{
  public Valve(string dp, shared_ptr<Device> parent) : Device(dp)
  {
    if (!dpExists(dp)) throw(makeError("", PRIO_SEVERE, ERR_PARAM, 7));
    assignPtr(_parent, parent);
  }
  public string path() { return _parent == nullptr ? name() : _parent.name() + "/" + name(); }
  public void set(Mode mode) { if (mode != _mode) _changes++; _mode = mode; }
  shared_ptr<Device> _parent;
  Mode _mode;
  int _changes;
};

int fromMapping(mapping settings)
{
  if (mappingHasKey(settings, "limit") && settings["limit"] > OTHER_LIMIT) return 1;
  return 0;
}

string fromAnytype(anytype value)
{
  switch (getType(value))
  {
    case STRING_VAR: return value == "on" ? "yes" : "no";
    case INT_VAR: return value < 0 ? "negative" : "natural";
  }
  return "";
}

bool fromTable(dyn_dyn_string rows)
{
  return dynlen(rows) > 1 && dynlen(rows[2]) > 2 && rows[2][3] == "x";
}

string fromName(string dpe)
{
  dyn_string parts = strsplit(dpe, "/");
  if (dynlen(parts) != 3 || !patternMatch("CAEN*", parts[1])) return "foreign";
  return substr(parts[3], 0, 7) == "channel" ? "channel" : "board";
}

void remember(string entry)
{
  if (!dynContains(recent, entry)) dynAppend(recent, entry);
  if (addedAtRunTime > 2) missingFunction(entry);
}

bool isLate(time since) { return getCurrentTime() - since > 60; }

int countLines(string path)
{
  file stream = fopen(path, "r");
  if (stream == 0) return -1;
  int count;
  string line;
  while (!feof(stream)) { fgets(line, 80, stream); if (line != "") count++; }
  fclose(stream);
  return count;
}

void onClick(shape button)
{
  if ($mode == "expert" && table.lineCount() > 0) button.enabled = this.visible;
}

int guarded(dyn_string &exceptionInfo)
{
  try { other_fetch(exceptionInfo); }
  catch { return -2; }
  return dynlen(exceptionInfo) > 0 ? -1 : 0;
}

int never() { return 0; }
string afterNever() { return never() == 0 ? "usual" : "only with a mock"; }

main()
{
  while (true)
  {
    if (!isLate(0)) exit(1);
    delay(1);
  }
}
