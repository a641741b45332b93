package filetree

import "reflect"

// IDsIn finds every ID in a value, however deep, by its type. The value must have no cycle.
func IDsIn[Value any](value Value) []ID { return appendIDs(nil, reflect.ValueOf(value)) }

func appendIDs(ids []ID, v reflect.Value) []ID {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[ID]() && v.Len() > 0 {
			ids = append(ids, ID(v.String()))
		}
	case reflect.Pointer, reflect.Interface:
		ids = appendIDs(ids, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			ids = appendIDs(ids, v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			ids = appendIDs(ids, v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			ids = appendIDs(appendIDs(ids, key), value)
		}
	}
	return ids
}
