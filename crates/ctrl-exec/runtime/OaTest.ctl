// Stands in for the base class of WinCC OA's unit tests.
#uses "CtrlOaUnit"

class OaTest
{
  public int setUp() { return 0; }
  public int tearDown() { return 0; }
  public dyn_string getAllTestCaseIds() { return vouchsafeTestMethods(this); }

  protected int startTestCase(const string id)
  {
    shared_ptr<OaTest> self = this;
    int status = callFunction(self, id);
    OaTest after = self;
    this = after;
    return status;
  }

  public int startAll()
  {
    setUp();
    dyn_string ids = getAllTestCaseIds();
    for (int i = 1; i <= dynlen(ids); i++)
    {
      oaTestId = ids[i];
      try { if (startTestCase(oaTestId) != 0) fail("it does not return 0"); }
      catch { fail("nothing catches this: " + getErrorText(getLastException())); }
    }
    return tearDown();
  }

  public int pass(string note = "") { return oaUnitPass(oaTestId, note); }
  public int fail(string note = "") { return oaUnitFail(oaTestId, note); }
  public int abort(string note = "") { return oaUnitAbort(oaTestId, note); }
  public int info(string note = "") { return oaUnitInfo(oaTestId, note); }
  public int assertTrue(bool condition, string note = "") { return oaUnitAssertTrue(oaTestId, condition, note); }
  public int assertFalse(bool condition, string note = "") { return oaUnitAssertFalse(oaTestId, condition, note); }
  public int assertEqual(mixed actual, mixed expected, string note = "") { return oaUnitAssertEqual(oaTestId, actual, expected, note); }
  public int assertNotEqual(mixed actual, mixed other, string note = "") { return oaUnitAssertNotEqual(oaTestId, actual, other, note); }
  public int assertLess(mixed actual, mixed limit, string note = "") { return oaUnitAssertLess(oaTestId, actual, limit, note); }
  public int assertLessEqual(mixed actual, mixed limit, string note = "") { return oaUnitAssertLessEqual(oaTestId, actual, limit, note); }
  public int assertGreater(mixed actual, mixed limit, string note = "") { return oaUnitAssertGreater(oaTestId, actual, limit, note); }
  public int assertGreaterEqual(mixed actual, mixed limit, string note = "") { return oaUnitAssertGreaterEqual(oaTestId, actual, limit, note); }
  public int assertBetween(mixed actual, mixed low, mixed high, string note = "") { return assertTrue(low <= actual && actual <= high, note); }

  string oaTestId;
};
