void runTest(string name)
{
  resetVariables();
  beginTest(name);
  try { callFunction("test_" + name); }
  catch { failed |= 1 | oaUnitFail(testId, "nothing catches this: " + getErrorText(getLastException())); }
  endTest();
}
