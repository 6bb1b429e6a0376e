// The switches of Go's mutants, as checks/probes/mutants.py describes them.
//
// Each mutated file gets a copy beside it, with a number after every "boulder". The project's
// go.mod may name any version of Go, so there are no generics.
package switches

import (
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

const boulderEvery, boulderMostExits, boulderMostItems, boulderDeepest = -1, 100, 100, 5

type boulderSwitches struct {
	once                    sync.Once
	mutant                  int
	log                     string
	reached, altered, exits [1 << 16]int32
}

var boulder boulderSwitches
var boulderError = reflect.TypeOf((*error)(nil)).Elem()

// Before a test can clear the environment.
func init() { boulder.once.Do(boulder.start) }

func (s *boulderSwitches) start() {
	fmt.Sscan(os.Getenv("BOULDER_MUTANT"), &s.mutant)
	s.log = os.Getenv("BOULDER_MUTANT_LOG")
}

func (s *boulderSwitches) on(number int) bool { return s.when(number, true) }

func (s *boulderSwitches) when(number int, alters bool) bool {
	s.once.Do(s.start)
	if atomic.LoadInt32(&s.reached[number]) == 0 && atomic.SwapInt32(&s.reached[number], 1) == 0 {
		s.note("reached", number)
	}
	if alters && atomic.LoadInt32(&s.altered[number]) == 0 {
		atomic.StoreInt32(&s.altered[number], 1)
		s.note("altered", number)
	}
	if s.mutant == boulderEvery {
		os.Exit(3) // a test could recover from a panic
	}
	return alters && s.mutant == number
}

func (s *boulderSwitches) note(words ...interface{}) {
	if log, err := os.OpenFile(s.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0600); err == nil {
		fmt.Fprintln(log, words...)
		log.Close()
	}
}

// exit is deferred, with a pointer to each of a function's results.
func (s *boulderSwitches) exit(number int, pointers ...interface{}) {
	isNoted := atomic.AddInt32(&s.exits[number], 1) <= boulderMostExits
	if s.when(number, false); !isNoted && s.mutant != number {
		s.when(number, len(pointers) > 0)
		return
	}
	shape, results := boulderShape(pointers)
	if caller, _, _, _ := runtime.Caller(1); runtime.FuncForPC(caller).Name() == "runtime.gopanic" {
		shape, results = "error", nil
	}
	data := ""
	for _, result := range results {
		if other, differs := boulderWrong(result, 0); s.when(number, differs) {
			result.Set(other)
		}
		if isNoted {
			data += boulderData(result, 0)
		}
	}
	if isNoted && strings.HasPrefix(data, "?") {
		s.note("exit", number, shape, "?")
	} else if isNoted {
		s.note("exit", number, shape, crc32.ChecksumIEEE([]byte(data)))
	}
}

// boulderShape sets aside the last result where it is an error or an ok, and returns the others.
func boulderShape(pointers []interface{}) (string, []reflect.Value) {
	var results []reflect.Value
	for at, pointer := range pointers {
		result := reflect.ValueOf(pointer).Elem()
		isLast := at == len(pointers)-1
		isError := result.Type().Implements(boulderError)
		isOk := isLast && at > 0 && result.Kind() == reflect.Bool
		if isLast && isError && !result.IsZero() {
			return "error", nil
		} else if isOk && !result.Bool() {
			return "none", nil
		} else if !isError && !isOk {
			results = append(results, result)
		}
	}
	if len(results) == 0 {
		return "none", nil
	}
	switch first := results[0]; first.Kind() {
	case reflect.Ptr, reflect.Interface, reflect.Func, reflect.Chan:
		if first.IsNil() {
			return "none", results
		}
		return "object", results
	default:
		return first.Kind().String(), results
	}
}

// boulderWrong returns a copy of the same type, size and sign, and whether that differs.
func boulderWrong(given reflect.Value, depth int) (reflect.Value, bool) {
	kind := given.Type()
	other, differs := reflect.New(kind).Elem(), false
	other.Set(given)
	if depth > boulderDeepest || kind.Implements(boulderError) {
		return other, false
	}
	alter := func(part reflect.Value) reflect.Value {
		wrong, partDiffers := boulderWrong(part, depth+1)
		differs = differs || partDiffers
		return wrong
	}
	switch given.Kind() {
	case reflect.Bool:
		other.SetBool(!given.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		other.SetInt(given.Int() + int64(math.Copysign(1, float64(given.Int()))))
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		other.SetUint(given.Uint() + 1)
	case reflect.Float32, reflect.Float64:
		other.SetFloat(given.Float()*1.01 + math.Copysign(1, given.Float()))
		return other, other.Float() < given.Float() || other.Float() > given.Float()
	case reflect.String:
		if other.SetString(strings.Map(boulderNext, given.String())); other.String() == given.String() {
			other.SetString(given.String() + "x")
		}
	case reflect.Ptr, reflect.Interface:
		if !given.IsNil() && given.Kind() == reflect.Ptr {
			other.Set(alter(given.Elem()).Addr().Convert(kind))
		} else if !given.IsNil() {
			other.Set(alter(given.Elem()))
		}
		return boulderEither(given, other, differs)
	case reflect.Slice, reflect.Array:
		if given.Kind() == reflect.Slice && given.Len() == 0 && depth == 0 {
			return reflect.MakeSlice(kind, 1, 1), true
		} else if given.Kind() == reflect.Slice {
			other.Set(reflect.AppendSlice(reflect.Zero(kind), given))
		}
		for at := 0; at < given.Len() && at < boulderMostItems; at++ {
			other.Index(at).Set(alter(given.Index(at)))
		}
		return boulderEither(given, other, differs)
	case reflect.Map:
		other.Set(reflect.MakeMap(kind))
		for _, key := range given.MapKeys() {
			other.SetMapIndex(key, alter(given.MapIndex(key)))
		}
		return boulderEither(given, other, differs)
	case reflect.Struct:
		if moment, isTime := given.Interface().(time.Time); isTime {
			return reflect.ValueOf(&[]time.Time{moment.Add(90061 * time.Second)}[0]).Elem(), true
		}
		for at := 0; at < kind.NumField(); at++ {
			if boulderIsOpen(kind.Field(at)) {
				field := reflect.NewAt(kind.Field(at).Type, unsafe.Pointer(other.Field(at).UnsafeAddr()))
				field.Elem().Set(alter(field.Elem()))
			}
		}
		return other, differs
	default:
		return other, false
	}
	return other, true
}

// boulderEither keeps the identity of a reference that has nothing wrong behind it.
func boulderEither(given, other reflect.Value, differs bool) (reflect.Value, bool) {
	if !differs {
		other.Set(given)
	}
	return other, differs
}

// boulderIsOpen leaves out what other packages keep to themselves, such as the state of a lock.
func boulderIsOpen(field reflect.StructField) bool {
	return field.PkgPath == "" || field.PkgPath == reflect.TypeOf(&boulder).Elem().PkgPath()
}

func boulderNext(letter rune) rune {
	for _, run := range []string{"az", "AZ", "09"} {
		if first, last := rune(run[0]), rune(run[1]); first <= letter && letter <= last {
			return first + (letter-first+1)%(last-first+1)
		}
	}
	return letter
}

// boulderData returns the data in a value, without running any of its methods.
func boulderData(given reflect.Value, depth int) string {
	var parts []string
	if !given.IsValid() || depth > boulderDeepest {
		return "nil"
	}
	switch given.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr:
		return "?"
	case reflect.Ptr, reflect.Interface:
		return boulderData(given.Elem(), depth+1)
	case reflect.String:
		return fmt.Sprintf("%q", given.String())
	case reflect.Slice, reflect.Array:
		for at := 0; at < given.Len() && at < boulderMostItems; at++ {
			parts = append(parts, boulderData(given.Index(at), depth+1))
		}
	case reflect.Map:
		sum := uint32(0) // the same in any order
		for _, key := range given.MapKeys() {
			entry := boulderData(key, depth+1) + boulderData(given.MapIndex(key), depth+1)
			sum += crc32.ChecksumIEEE([]byte(entry))
		}
		return fmt.Sprint(sum)
	case reflect.Struct:
		for at := 0; at < given.NumField(); at++ {
			parts = append(parts, boulderData(given.Field(at), depth+1))
		}
	default:
		return fmt.Sprintf("%#v ", given)
	}
	return fmt.Sprint(parts)
}
