# Strings, lists and regular expressions in CMake, a real C++ program: cmake -P containers.cmake
function(describe number result)
  string(MD5 hash "item-${number}")
  string(REGEX MATCHALL "[a-f]+" words "${hash}")
  list(SORT words)
  list(JOIN words "-" joined)
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

foreach(number RANGE 40000)
  describe(${number} description)
  set(item_${number} "${description}")
endforeach()
message(STATUS "${item_40000}")
