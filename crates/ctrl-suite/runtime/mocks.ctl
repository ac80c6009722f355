// What tests use to script mocks. vouchsafe rewrites this file; use it without any licence obligation.
#uses "CtrlOaUnit"

// In expectCall, an argument that may be anything.
const string ANY = "<any>";
// The code of the error with which a mock stops the function under test.
const int STOPPED = 99999;

string testId;
// Not 0 once an assertion of the current test has failed.
int failed;

// By a mock's name, how often it is scripted and how often it has been called.
mapping mockScripted, mockCalled;
// By "name#call" a list of arguments; by "name#call$position" a value; by "name#call!" the code of an error.
mapping mockScript;
string mockKey;
int mockTotal;
dyn_string mockNames, mockedFunctions, mockBlankClasses;

void beginSuite(string stamp)
{
  DebugN("vouchsafe|suite|" + stamp + "|" + VERSION + "|");
}

void beginTest(string name)
{
  testId = name;
  failed = 0;
  mockTotal = 0;
  mappingClear(mockScripted);
  mappingClear(mockCalled);
  mappingClear(mockScript);
  dynClear(mockNames);
  dynClear(mockedFunctions);
  dynClear(mockBlankClasses);
}

void endTest()
{
  DebugN("vouchsafe|test|" + testId + (failed == 0 ? "|passed|" : "|failed|"));
}

int mockCount(const mapping &counts, string name)
{
  if (!mappingHasKey(counts, name)) return 0;
  return counts[name];
}

// What follows is about this call of a mock, counted from 1.
void onCall(string name, int number)
{
  if (!mappingHasKey(mockScripted, name)) dynAppend(mockNames, name);
  mockScripted[name] = number;
  mockKey = name + "#" + number;
}

// The next call of a mock must have these arguments, without those that it only writes.
void expectCall(string name, ...)
{
  va_list rest;
  dyn_mixed arguments;
  int count = va_start(rest);
  for (int i = 1; i <= count; i++) arguments[i] = va_arg(rest);
  va_end(rest);
  onCall(name, mockCount(mockScripted, name) + 1);
  mockScript[mockKey] = arguments;
}

void willSet(int position, mixed value) { mockScript[mockKey + "$" + position] = value; }
void willReturn(mixed value) { willSet(0, value); }
void willThrow(int code = 1) { mockScript[mockKey + "!"] = code; }

// Mocks a function of the file under test, which is real otherwise.
void mockFunction(string name) { dynAppend(mockedFunctions, name); }

// All calls that are scripted have been made, and there were this many in all.
void assertCalls(int count)
{
  for (int i = 1; i <= dynlen(mockNames); i++)
    if (mockCount(mockCalled, mockNames[i]) < mockScripted[mockNames[i]])
      failed |= oaUnitAssertEqual(testId, mockCount(mockCalled, mockNames[i]), mockScripted[mockNames[i]], "the number of calls of " + mockNames[i]);
  failed |= oaUnitAssertEqual(testId, mockTotal, count, "the number of calls of mocks");
}

bool isMocked(string name)
{
  return dynContains(dynlen(mockBlankClasses) > 0 ? mockBlankClasses : mockedFunctions, name) > 0;
}

// Gives the key of the call.
string mockCall(string name, dyn_mixed arguments)
{
  if (testId == "" || dynlen(mockBlankClasses) > 0) return "";
  int number = mockCount(mockCalled, name) + 1;
  string key = name + "#" + number;
  mockCalled[name] = number;
  mockTotal++;
  if (mappingHasKey(mockScript, key))
  {
    dyn_mixed expected = mockScript[key];
    if (dynlen(arguments) != dynlen(expected))
      failed |= oaUnitAssertEqual(testId, dynlen(arguments), dynlen(expected), "the number of arguments in call " + number + " of " + name);
    else
      for (int i = 1; i <= dynlen(expected); i++)
        if (getType(expected[i]) != STRING_VAR || expected[i] != ANY)
          failed |= oaUnitAssertEqual(testId, arguments[i], expected[i], "argument " + i + " in call " + number + " of " + name);
  }
  if (mappingHasKey(mockScript, key + "!")) throw(makeError("", PRIO_SEVERE, ERR_PARAM, mockScript[key + "!"]));
  return key;
}

bool mockSets(string key, int position) { return mappingHasKey(mockScript, key + "$" + position); }
mixed mockValue(string key, int position) { return mockScript[key + "$" + position]; }

mixed unassigned()
{
  mixed value;
  return value;
}

errClass noError()
{
  errClass value;
  return value;
}
