// What the vendor's manual says of the language, as checks.
#uses "CtrlOaUnit"

enum Colour { Red, Green = 5, Blue };
struct Point { int x; int y = 2; };

class Shape
{
  public Shape(string name) { _name = name; made++; }
  public string describe() { return _name + ":" + corners(); }
  public int corners() { return 0; }
  public static int made;
  string _name;
};

class Square : Shape
{
  public Square() : Shape("square") { }
  public int corners() override { return 4; }
};

void is(string what, mixed actual, mixed expected) { oaUnitAssertEqual(what, actual, expected); }
void change(dyn_int copy, dyn_int &alias, int step = 10) { copy[1] += step; alias[1] += step; }

int sum(...)
{
  va_list list;
  int total, count = va_start(list);
  while (count-- > 0) total += va_arg(list);
  va_end(list);
  return total;
}

string kind(string word)
{
  string found;
  switch (word)
  {
    case "a": found += "first ";
    case "b": found += "second"; break;
    default: found = "other";
  }
  return found;
}

void lists()
{
  dyn_int one = makeDynInt(1), two = makeDynInt(1);
  change(one, two);
  is("copies and references", makeDynInt(one[1], two[1]), makeDynInt(1, 11));
  is("dynAppend gives the length", dynAppend(one, two), 2);
  is("and moves a list", dynlen(two), 0);
  one[3] = 5;
  is("storing grows", one, makeDynInt(1, 11, 5));
  is("methods count from 0", one.at(0) + one.indexOf(5), 3);
  is("dynContains counts from 1", dynContains(one, 11), 2);
  dyn_dyn_string table;
  table[1][1] = "x";
  is("both levels grow", table[1], makeDynString("x"));
  mapping map = makeMapping(1, "number", "1", "text");
  is("1 is not \"1\"", map[1] + map["1"], "numbertext");
}

void strings()
{
  is("strsplit", strsplit("x,,y;z,", ",;"), makeDynString("x", "", "y", "z"));
  is("strpos and substr", substr("dist_1:Pump1", strpos("dist_1:Pump1", ":") + 1), "Pump1");
  is("numbers as text", 2.0 + " " + true + 'c' + (bit32)5U, "2 TRUEc00000000000000000000000000000101");
  is("a list as text", (string)makeDynString("a", "b"), "a | b");
  is("patterns", makeDynBool(patternMatch("P?mp[12]*", "Pump2.x"), patternMatch("p*", "Pump")), makeDynBool(true, false));
  string text;
  sprintf(text, "%03d|%-3s|%.2f", 7, "a", 1.5);
  is("sprintf", text, "007|a  |1.50");
  is("switch falls through", kind("a") + kind("c"), "first secondother");
}

void objects()
{
  Point point, other;
  other = point;
  other.x = 1;
  is("objects are copied", point.x + point.y, 2);
  shared_ptr<Shape> shape = new Square(), same;
  assignPtr(same, shape);
  is("overriding", same.describe() + Shape::made, "square:41");
  is("enums", (int)Colour::Blue, 6);
  anytype sticky = 1;
  mixed loose = 1;
  sticky = "2";
  loose = "2";
  is("anytype keeps its type", makeDynMixed(sticky, loose), makeDynMixed(2, "2"));
  time start = 100;
  is("times count seconds", (int)(start + 1.5 - start), 1);
  is("variable arguments", sum(1, 2, 3), 6);
}

void exceptions()
{
  string path;
  try
  {
    try { throw(makeError("", PRIO_SEVERE, ERR_PARAM, 54)); }
    finally { path += "finally "; }
  }
  catch { path += getErrorCode(getLastException()); }
  is("try", path, "finally 54");
}

main()
{
  lists();
  strings();
  objects();
  exceptions();
}
